import { useEffect, useState } from 'react';

const SHOWN_MS = 6000;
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
      setText((event as CustomEvent<string>).detail);
      clearTimeout(timer);
      timer = window.setTimeout(() => setText(''), SHOWN_MS);
    }

    announcements.addEventListener('text', show);
    return () => announcements.removeEventListener('text', show);
  }, []);

  return <output className="toast">{text}</output>;
}
