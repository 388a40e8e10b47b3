export const THEMES = { system: "Follow the system", light: "Light", dark: "Dark" };

export const chosenTheme = () => localStorage.getItem("theme") ?? "system";

export function chooseTheme(theme: string): void {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}
