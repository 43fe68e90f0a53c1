import { useState } from 'react';

const SAVED = 'rowgate.theme';
const root = document.documentElement;

// Before the first paint, so that nobody gets a white flash at night.
root.dataset.theme = localStorage.getItem(SAVED) ?? 'system';

export function ThemeSwitch() {
  const [theme, setTheme] = useState(root.dataset.theme);

  function choose(chosen: string): void {
    localStorage.setItem(SAVED, chosen);
    root.dataset.theme = chosen;
    setTheme(chosen);
  }

  return (
    <select className="quiet" aria-label="Theme" value={theme} onChange={({ target }) => choose(target.value)}>
      <option value="system">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
