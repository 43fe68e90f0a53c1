/** Text as it was written, in a box that scrolls if it is long. */
export function LongText({ text, className = '' }: { text: string; className?: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it must scroll by keyboard
    <pre className={`limited ${className}`} tabIndex={0}>
      {text}
    </pre>
  );
}
