#!/usr/bin/env node
require("./require-node.js");
require("node:module").enableCompileCache();
require("../dist/chidorid.cjs");
