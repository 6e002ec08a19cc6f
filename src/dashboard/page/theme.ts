// The page follows the system's colours until someone picks the other.
const THEME_ITEM = "chidori.theme";

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_ITEM) ?? "";
}

export function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if ((localStorage.getItem(THEME_ITEM) ?? system) !== system) localStorage.removeItem(THEME_ITEM);
  else localStorage.setItem(THEME_ITEM, system === "dark" ? "light" : "dark");
  applyTheme();
}
