import { build } from "esbuild";

/** Builds the dashboard's page into `<outdir>/dashboard`. */
export async function buildDashboard(outdir: string): Promise<void> {
  await build({
    entryPoints: ["app.tsx", "app.css", "index.html", "icon.svg"].map((file) => `src/dashboard/page/${file}`),
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: `${outdir}/dashboard`,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    logLevel: "warning",
  });
}
