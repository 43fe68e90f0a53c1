import type { ComponentProps } from 'react';

/** Strokes on a grid of 16. */
const ICONS = {
  files: 'M2 3h12v10H2zM6 3v10',
  undo: 'M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 010 7H7',
  redo: 'M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 000 7h3',
  add: 'M8 3v10M3 8h10',
  close: 'M4 4l8 8M12 4l-8 8',
  up: 'M8 13V3M4 7l4-4 4 4',
  down: 'M8 3v10M4 9l4 4 4-4',
  more: 'M2 5h7M12 5h2M2 11h2M7 11h7M10.5 3v4M5.5 9v4',
  copy: 'M6 6h8v8H6zM10 3.5V2H2v8h1.5',
  delete: 'M2.5 4.5h11M6 4.5V2.5h4v2M4 4.5l.7 9h6.6l.7-9',
  seek: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5L14 14',
  insert: 'M2.5 2.5h11v11h-11zM8 5.5v5M5.5 8h5',
  update: 'M3 13l.5-3L11 2.5 13.5 5 6 12.5zM9.5 4L12 6.5',
  upsert: 'M2 4h3l4 4h5M2 12h3l4-4M11.5 5.5L14 8l-2.5 2.5',
  sql: 'M3 4c0-2.5 10-2.5 10 0s-10 2.5-10 0v8c0 2.5 10 2.5 10 0V4M3 8c0 2.5 10 2.5 10 0',
  publish: 'M14 2L2 7l5 2 2 5zM7 9l7-7',
  script: 'M5 4.5L1.5 8 5 11.5M11 4.5L14.5 8 11 11.5M9 3L7 13',
  http: 'M8 2a6 6 0 100 12A6 6 0 008 2zM2 8h12M8 2c-3 3-3 9 0 12 3-3 3-9 0-12',
  forEach: 'M2.5 8V7a3 3 0 013-3H13M11 2l2 2-2 2M13.5 8v1a3 3 0 01-3 3H3M5 10l-2 2 2 2',
  use: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
  message: 'M2 3.5h12v9H2zM2 4l6 5 6-5',
  run: 'M4.5 2.5v11l9-5.5z',
  recycle: 'M13.5 8a5.5 5.5 0 11-2-4.2M12 1.5v3H9',
  assign: 'M3 6h10M3 10h10',
  workflow: 'M6 1.5h4v4H6zM1.5 10.5h4v4h-4zM10.5 10.5h4v4h-4zM8 5.5V8M3.5 10.5V8h9v2.5',
  schedule: 'M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3l2 1.5',
  link: 'M2 8h11M9.5 4.5L13 8l-3.5 3.5',
  check: 'M3 8.5l3.5 3.5L13 4.5',
};

export type IconName = keyof typeof ICONS;

/** An operation that has no icon of its own gets a plain box. */
export function Icon({ name }: { name: string }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={Object.hasOwn(ICONS, name) ? ICONS[name as IconName] : 'M3 3h10v10H3z'} />
    </svg>
  );
}

export function IconButton({ icon, label, ...others }: { icon: IconName; label: string } & ComponentProps<'button'>) {
  return (
    <button type="button" className="quiet icon-button" aria-label={label} title={label} {...others}>
      <Icon name={icon} />
    </button>
  );
}
