#!/usr/bin/env node
import "./require-node.js";

process.getBuiltinModule("module").enableCompileCache();
import("../dist/chidorid.js");
