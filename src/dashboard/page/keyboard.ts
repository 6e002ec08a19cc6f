/** `1` to `5` change the view, `/` searches, and `j` and `k` move among the rows. */
export function handleShortcut(event: KeyboardEvent): void {
  const typing = event.target instanceof HTMLElement && event.target.matches("input, textarea");
  if (event.key === "Escape" && typing) (event.target as HTMLElement).blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];
  if (event.key === "/") {
    event.preventDefault();
    all("search input")[0]?.focus();
  } else if (/^[1-9]$/.test(event.key)) {
    all("nav.views a")[Number(event.key) - 1]?.click();
  } else if (event.key === "j" || event.key === "k") {
    const rows = all("[data-row]");
    const at = rows.indexOf(document.activeElement as HTMLElement);
    rows[event.key === "j" ? at + 1 : Math.max(0, at - 1)]?.focus();
  }
}
