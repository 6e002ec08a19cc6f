import { oneLine, paint, print, type Style } from "./output.ts";

export type Cell = string | number | null | undefined | { text: string; style: Style };

const STATUS_STYLES: Record<string, Style> = {
  running: "green",
  active: "green",
  draining: "yellow",
  down: "red",
  completed: "green",
  waiting: "cyan",
  hibernating: "cyan",
  paused: "yellow",
  restarting: "yellow",
  interrupted: "yellow",
  failed: "red",
};

export const statusCell = (status: string) => ({ text: status, style: STATUS_STYLES[status] ?? "dim" });

/** Lines of left-aligned columns. An empty cell shows as `-`. */
export function formatRows(rows: Cell[][]): string[] {
  const texts = rows.map((row) => row.map((cell) => oneLine(textOf(cell)) || "-"));
  const widths: number[] = [];
  for (const row of texts) {
    for (const [column, text] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, text.length);
  }
  return texts.map((row, line) =>
    row
      .map((text, column) => {
        const cell = rows[line]?.[column];
        const padding = column === row.length - 1 ? "" : " ".repeat((widths[column] ?? 0) - text.length);
        return (typeof cell === "object" && cell ? paint(cell.style, text) : text) + padding;
      })
      .join("  "),
  );
}

export function printTable(headings: string[], rows: Cell[][]): void {
  print(formatRows([headings.map((text) => ({ text, style: "bold" })), ...rows]).join("\n"));
}

/** One thing's fields, a line each, without those that are empty. */
export function printFields(fields: Record<string, Cell>): void {
  const rows = Object.entries(fields).filter(([, cell]) => textOf(cell) !== "");
  print(formatRows(rows.map(([label, cell]) => [{ text: `${label}:`, style: "bold" }, cell])).join("\n"));
}

const textOf = (cell: Cell): string => (typeof cell === "object" && cell ? cell.text : String(cell ?? ""));
