import { AwsClient } from "aws4fetch";
import { ChidoriError } from "../../errors.ts";
import type { Backend } from "../backend.ts";
import { httpFiles } from "./http-files.ts";

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'" };

const textsOf = (xml: string, tag: string): string[] =>
  [...xml.matchAll(new RegExp(`<${tag}>([^<]*)</${tag}>`, "g"))].map(([, text = ""]) =>
    text.replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity),
  );

export function s3Backend({ hostname: bucket, pathname }: URL, env: NodeJS.ProcessEnv): Backend {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = env;
  if (!accessKeyId || !secretAccessKey) {
    throw new ChidoriError("INVALID", "An S3 mirror has no key.", "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  }
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1";
  const endpoint =
    env.CHIDORI_RUN_STORE_ENDPOINT ||
    env.AWS_ENDPOINT_URL_S3 ||
    env.AWS_ENDPOINT_URL ||
    `https://s3.${region}.amazonaws.com`;
  if (!/^https?:$/.test(URL.parse(endpoint)?.protocol ?? "")) {
    throw new ChidoriError("INVALID", "CHIDORI_RUN_STORE_ENDPOINT must be an http:// or https:// address.");
  }
  const bucketUrl = `${endpoint.replace(/\/+$/, "")}/${bucket}`;
  const path = pathname.replace(/\/+$/, "");
  const client = new AwsClient({
    accessKeyId,
    secretAccessKey,
    sessionToken: AWS_SESSION_TOKEN,
    region,
    service: "s3",
  });
  const { files, getText } = httpFiles({
    base: bucketUrl + path,
    sign: (url, init) => client.sign(url, init),
    isMissing: (body) => textsOf(body, "Code")[0] === "NoSuchKey",
    explain: (body) => [...textsOf(body, "Code"), ...textsOf(body, "Message")].join(": "),
  });

  /** The last part of each key, or of each common prefix, directly under `folder`. */
  async function list(folder: string, tag: "Key" | "Prefix"): Promise<string[]> {
    const prefix = `${decodeURIComponent(path)}/${folder}`.slice(1);
    const found: string[] = [];
    let token: string | undefined;
    do {
      const page = token ? `&continuation-token=${encodeURIComponent(token)}` : "";
      const xml = await getText(`${bucketUrl}?list-type=2&delimiter=%2F&prefix=${encodeURIComponent(prefix)}${page}`);
      if (!xml.includes("<ListBucketResult")) throw new Error("its answer is not that of an S3 server");
      found.push(...textsOf(xml, tag).map((key) => key.slice(prefix.length).replace(/\/$/, "")));
      [token] = textsOf(xml, "NextContinuationToken");
    } while (token);
    return found.filter(Boolean);
  }

  return {
    ...files,
    label: `s3://${bucket}${path} at ${new URL(endpoint).origin}`,
    names: (folder) => list(`${folder}/`, "Key"),
    folders: () => list("", "Prefix"),
  };
}
