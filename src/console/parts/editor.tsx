import { useState } from 'react';
import { LongText } from './long-text.js';

interface Draft {
  readonly original: string;
  readonly text: string;
}

/** In memory only, since a draft may hold a sensitive value. */
const drafts = new Map<string, Draft>();

export function forgetDraft(subject: string): void {
  drafts.delete(subject);
}

interface EditorProps {
  readonly label: string;
  /** Names what is edited. An editor of the same subject and original goes on with its unsaved text. */
  readonly subject: string;
  readonly original: string;
  readonly autoFocus?: boolean;
  readonly onChange?: () => void;
}

/** A plain text area: Tab leaves it, as a keyboard user expects. */
export function Editor({ label, subject, original, autoFocus, onChange }: EditorProps) {
  const [kept] = useState(() => drafts.get(subject));
  const [draft, setDraft] = useState(kept?.original === original ? kept : undefined);
  const rows = Math.min(Math.max(original.split('\n', 24).length + 1, 8), 24);

  function write(text: string): void {
    drafts.set(subject, { original, text });
    setDraft({ original, text });
    onChange?.();
  }

  function undo(): void {
    forgetDraft(subject);
    setDraft(undefined);
    onChange?.();
  }

  return (
    <>
      <textarea
        name="body"
        className="code"
        aria-label={label}
        spellCheck={false}
        required
        {...{ rows, autoFocus }}
        value={draft?.text ?? original}
        onChange={({ target }) => write(target.value)}
      />
      <div>
        <button type="button" className="quiet" disabled={!draft} onClick={undo}>
          Undo changes
        </button>
      </div>
      {kept && kept.original !== original && (
        <details>
          <summary>This has changed since you began. See your unsaved text</summary>
          <LongText text={kept.text} />
        </details>
      )}
    </>
  );
}
