import { useEffect, useState } from 'react';
import { Dialog } from '../parts/dialog.js';

type Sections = readonly { readonly title: string; readonly href: string }[];

const KEYS = [
  ['/', 'Search'],
  ['j, k', 'Next or previous line of a list; Enter opens it'],
  ['e, r', 'Edit or replay the message on show'],
  ['Ctrl+Enter', 'Send what you have typed'],
  ['Esc', 'Close a dialog, or leave a field'],
];

export function Shortcuts({ sections }: { sections: Sections }) {
  const [isOpen, setOpen] = useState(false);

  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event, sections);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, [sections]);

  return (
    <>
      <button type="button" className="quiet" aria-keyshortcuts="?" onClick={() => setOpen(true)}>
        Keys
      </button>
      {isOpen && (
        <Dialog title="Keyboard" onClose={() => setOpen(false)}>
          <dl className="pairs">
            {[...sections.map(({ title }, index) => [index + 1, title]), ...KEYS].map(([keys, what]) => (
              <div key={keys}>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{what}</dd>
              </div>
            ))}
          </dl>
        </Dialog>
      )}
    </>
  );
}

function onKey(event: KeyboardEvent, sections: Sections): void {
  const { key } = event;
  // The designer's editors are in shadow roots, which hide them from `event.target`.
  const [target] = event.composedPath();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;

  if (target instanceof HTMLElement && target.matches('input, textarea, select, [contenteditable]')) {
    if (key === 'Escape' && !event.defaultPrevented) target.blur();
    return;
  }

  const section = sections[Number(key) - 1];
  const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);

  if (section) location.hash = section.href;
  else if (key === 'j' || key === 'k') moveInList(key === 'j' ? 1 : -1);
  else if (control instanceof HTMLInputElement) control.select();
  else if (control) control.click();
  else return;
  event.preventDefault();
}

function moveInList(by: number): void {
  const lines = [...document.querySelectorAll<HTMLElement>('main .lead')];
  lines[Math.max(lines.indexOf(document.activeElement as HTMLElement) + by, 0)]?.focus();
}
