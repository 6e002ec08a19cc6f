import { DaemonServiceDefinition, type TreeNode } from "../../src/gen/chidori/v1/daemon.ts";
import { oneLine, paint, print } from "../support/output.ts";
import { statusCell } from "../support/table.ts";
import { connect, type RemoteFlags, show, UNTIL_EXIT } from "./remote.ts";

const CLEAR_SCREEN = "\x1b[H\x1b[J";

export async function tree(target: string | undefined, flags: RemoteFlags & { watch?: boolean; limit?: number }) {
  const daemon = await connect(DaemonServiceDefinition, flags);
  const request = { target, limit: flags.limit };
  if (!flags.watch) {
    const { root } = await daemon.getTree(request);
    return show(flags, root, () => print(draw(root).join("\n")));
  }
  for await (const { root } of daemon.watchTree(request, UNTIL_EXIT)) {
    if (flags.json) print(JSON.stringify(root));
    else if (process.stdout.isTTY) print(CLEAR_SCREEN + fitScreen(draw(root)).join("\n"));
    else print(`${draw(root).join("\n")}\n`);
  }
}

function fitScreen(lines: string[]): string[] {
  const room = (process.stdout.rows || 24) - 2;
  return lines.length <= room + 1
    ? lines
    : [...lines.slice(0, room), paint("dim", `… ${lines.length - room} more lines`)];
}

function draw(node: TreeNode | undefined, branch = "", indent = ""): string[] {
  if (!node) return [];
  const children = node.children.flatMap((child, index) =>
    index === node.children.length - 1 && !node.more
      ? draw(child, `${indent}└─ `, `${indent}   `)
      : draw(child, `${indent}├─ `, `${indent}│  `),
  );
  const more = node.more ? [paint("dim", `${indent}└─ … ${node.more} more`)] : [];
  return [paint("dim", branch) + label(node), ...children, ...more];
}

function label({ name, kind, status, restarts, mailbox }: TreeNode): string {
  return [
    kind === "supervisor" || kind === "root" ? paint("bold", oneLine(name)) : oneLine(name),
    paint("dim", kind),
    paint(statusCell(status).style, status),
    restarts > 0 && paint("yellow", `${restarts} restart${restarts === 1 ? "" : "s"}`),
    mailbox && `${mailbox} unread`,
  ]
    .filter(Boolean)
    .join("  ");
}
