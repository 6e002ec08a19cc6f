// Generates src/gen/ from proto/: messages and service definitions by ts-proto, and descriptors for reflection.
import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema, FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { hashOf } from "../src/hash.ts";
import { packagePath } from "../src/paths.ts";

const { resolve } = createRequire(import.meta.url);
const OUT = packagePath("src/gen");
const STAMP = join(OUT, "inputs.sha256");
const MODULES = [packagePath("proto"), join(dirname(resolve("grpc-health-check/package.json")), "proto")];

const TS_PROTO_OPTIONS = [
  "outputServices=generic-definitions",
  "outputJsonMethods=false",
  "outputPartialMethods=false",
  "enumsAsLiterals=true",
  "useOptionals=messages",
  "useDate=string",
  "importSuffix=.ts",
  "esModuleInterop=true",
];

const buf = (...args: string[]): Buffer => execFileSync(process.execPath, [resolve("@bufbuild/buf/bin/buf"), ...args]);

/** Does nothing if no input has changed since the last time. */
export function generate(): void {
  const inputs = [
    import.meta.filename,
    resolve("ts-proto/package.json"),
    ...globSync(MODULES.map((module) => join(module, "**/*.proto"))).sort(),
  ];
  const stamp = hashOf(inputs.map((file) => readFileSync(file, "utf8")).join("\0"));
  if (existsSync(STAMP) && readFileSync(STAMP, "utf8") === stamp) return;

  rmSync(OUT, { recursive: true, force: true });
  const plugin = {
    local: [process.execPath, resolve("ts-proto/protoc-gen-ts_proto")],
    out: OUT,
    opt: TS_PROTO_OPTIONS,
  };
  const template = JSON.stringify({ version: "v2", plugins: [plugin] });
  const descriptors = MODULES.flatMap((module) => {
    buf("generate", module, "--template", template);
    const { file } = fromBinary(FileDescriptorSetSchema, buf("build", module, "--as-file-descriptor-set", "-o", "-"));
    return file.map((descriptor) => Buffer.from(toBinary(FileDescriptorProtoSchema, descriptor)).toString("base64"));
  });
  writeFileSync(join(OUT, "descriptors.ts"), `export const DESCRIPTORS = ${JSON.stringify(descriptors, null, 2)};\n`);
  writeFileSync(STAMP, stamp);
}

if (import.meta.main) generate();
