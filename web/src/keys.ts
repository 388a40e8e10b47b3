/** j and k move between rows. Any other key presses the button that names it: in the row in focus, or in the menu. */
export function onKey(event: KeyboardEvent): void {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !/^[a-z]$/.test(key) || !(target instanceof HTMLElement))
    return;
  if (target.closest("input, textarea, select") || document.querySelector("dialog[open]")) return;
  const row = target.closest<HTMLElement>("[data-step]");
  if (key === "j" || key === "k") {
    const rows = [...document.querySelectorAll<HTMLElement>("[data-step]")];
    return rows[row ? rows.indexOf(row) + (key === "j" ? 1 : -1) : 0]?.focus();
  }
  const named = `[aria-keyshortcuts="${key}"]`;
  const button = row?.querySelector<HTMLElement>(named) ?? document.querySelector<HTMLElement>(`.side ${named}`);
  if (!button || event.repeat) return;
  event.preventDefault();
  button.click();
}
