import type { ReactNode } from 'react';

interface ArrowProps {
  /** An SVG path that ends at the tip. */
  readonly line: string;
  readonly tip: readonly [number, number];
  readonly pointing: 'down' | 'right';
  readonly className: string;
  readonly children?: ReactNode;
}

export function Arrow({ line, tip, pointing, className, children }: ArrowProps) {
  return (
    <g className={`arrow ${className}`}>
      <path d={line} />
      <path className="tip" d={`M${tip.join(' ')}${pointing === 'down' ? 'l-4 -7h8' : 'l-7 -4v8'}z`} />
      {children}
    </g>
  );
}

/** SVG neither wraps nor clips a text. */
export function shorten(text: string, length: number): string {
  const line = text.replace(/\s+/g, ' ');
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}
