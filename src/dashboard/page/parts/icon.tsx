const PATHS = {
  overview: "M2 8h3l2-5 2 10 2-5h3",
  tree: "M1.5 6.5h4v3h-4zM10.5 2h4v3h-4zM10.5 11h4v3h-4zM5.5 8H8M10.5 3.5H8v9h2.5",
  runs: "M2 3.5h7M5 8h9M3.5 12.5H10",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  "dead-letters": "M8 12.5H2v-9h12V8M2 4l6 4.5L14 4M10.5 10.5l3 3M13.5 10.5l-3 3",
  theme: "M8 2a6 6 0 1 0 6 6 4.5 4.5 0 0 1-6-6z",
};

export const Icon = ({ name }: { name: keyof typeof PATHS }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
