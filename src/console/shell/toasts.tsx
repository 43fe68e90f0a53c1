import { useEffect, useState } from 'react';

const LEAST_MS = 6000;
/** A long text stays until a slow reader is through. */
const MS_PER_CHARACTER = 80;
const announcements = new EventTarget();

/** Says what came of a change. */
export function announce(text: string): void {
  announcements.dispatchEvent(new CustomEvent('text', { detail: text }));
}

export function Toasts() {
  const [text, setText] = useState('');

  useEffect(() => {
    let timer: number | undefined;
    function show(event: Event): void {
      const { detail } = event as CustomEvent<string>;
      setText(detail);
      clearTimeout(timer);
      timer = window.setTimeout(() => setText(''), Math.max(LEAST_MS, detail.length * MS_PER_CHARACTER));
    }

    announcements.addEventListener('text', show);
    return () => announcements.removeEventListener('text', show);
  }, []);

  return <output className="toast">{text}</output>;
}
