import { linkTo } from "../location.ts";
import { Card, Heading, Loaded } from "../parts/basics.tsx";
import { TreePicture } from "../parts/tree-picture.tsx";
import { type Query, useLive } from "../server.ts";

export function Tree({ query: { target } }: { query: Query }) {
  const tree = useLive("tree", { target });
  return (
    <>
      <Heading title="Supervision">{target && <a href={linkTo("tree")}>Whole tree</a>}</Heading>
      <Card>
        <Loaded live={tree}>{(root) => <TreePicture root={root} />}</Loaded>
      </Card>
    </>
  );
}
