import type { TreeItem } from "../../shapes.ts";
import { count, roughly } from "../format.ts";
import { linkTo, linkToActor } from "../location.ts";

const NODE_WIDTH = 200;
const NODE_HEIGHT = 44;
const INDENT = 28;
const COLUMN = NODE_WIDTH + INDENT + 4;
const ROW = NODE_HEIGHT + 8;

/** A node, or with `more` the mark for its children that were left out. */
interface Placed {
  key: string;
  item: TreeItem;
  more?: number;
  x: number;
  y: number;
  children: Placed[];
}

/**
 * With room, each level is a column, and a parent is level with the middle of its children or near the first of many.
 * On a narrow screen the tree is `indented`, a node to a row.
 */
function layOut(root: TreeItem, indented: boolean): { nodes: Placed[]; width: number; height: number } {
  const nodes: Placed[] = [];
  const step = indented ? INDENT : COLUMN;
  let rows = 0;
  function place(item: TreeItem, parentKey: string, x: number): Placed {
    const node: Placed = { key: `${parentKey}/${item.id ?? item.name}`, item, x, y: 0, children: [] };
    nodes.push(node);
    if (indented || (item.children.length === 0 && !item.more)) node.y = rows++ * ROW;
    // The daemon's own parts go below the agents.
    const children = item.children.toSorted((a, b) => Number(a.kind === "system") - Number(b.kind === "system"));
    node.children = children.map((child) => place(child, node.key, x + step));
    if (item.more) {
      const mark = { key: `${node.key}/`, item, more: item.more, x: x + step, y: rows++ * ROW, children: [] };
      node.children.push(mark);
      nodes.push(mark);
    }
    const [first, last] = [node.children[0], node.children.at(-1)];
    if (!indented && first && last) node.y = Math.min((first.y + last.y) / 2, first.y + 3 * ROW);
    return node;
  }
  place(root, "", 0);
  const width = nodes.reduce((widest, { x }) => Math.max(widest, x), 0) + NODE_WIDTH;
  return { nodes, width, height: (rows - 1) * ROW + NODE_HEIGHT };
}

/** It starts under the parent, which hides that end. */
function edge(parent: Placed, child: Placed): string {
  const [from, to] = [parent.y + NODE_HEIGHT / 2, child.y + NODE_HEIGHT / 2];
  const bend = Math.sign(to - from) * Math.min(8, Math.abs(to - from));
  return `M${parent.x + 1} ${from}H${child.x - INDENT / 2 - 2}V${to - bend}q0 ${bend} 8 ${bend}H${child.x}`;
}

export function TreePicture({ root }: { root: TreeItem }) {
  const { nodes, width, height } = layOut(root, matchMedia("(width < 860px)").matches);
  return (
    <div class="tree">
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <path d={nodes.flatMap((parent) => parent.children.map((child) => edge(parent, child))).join("")} />
        </svg>
        {nodes.map((node) => (
          <TreeNode key={node.key} node={node} />
        ))}
      </div>
    </div>
  );
}

function TreeNode({ node: { item, more, x, y } }: { node: Placed }) {
  const style = { left: `${x}px`, top: `${y}px`, width: `${NODE_WIDTH}px`, height: `${NODE_HEIGHT}px` };
  const { id, name, kind, status, restarts, mailbox } = item;
  if (more) {
    const href = id && kind !== "supervisor" ? linkToActor(id) : linkTo("runs");
    return (
      <a class="node more" data-row style={style} href={href}>
        {count(more)} more
      </a>
    );
  }
  return (
    <a class="node" data-row={id} data-kind={kind} data-status={status} style={style} href={id && linkToActor(id)}>
      <i />
      <span>
        <b title={name}>{name}</b>
        <small>{kind === name ? status : `${kind} · ${status}`}</small>
      </span>
      <span class="figures">
        {restarts > 0 && <small title="Restarts">↻ {roughly(restarts)}</small>}
        {mailbox ? <small title="Unread messages">✉ {roughly(mailbox)}</small> : null}
      </span>
    </a>
  );
}
