import { type KeyboardEvent, type ReactNode, useState } from 'react';
import { Bare } from '../../../designer/edits/write-value.js';
import { startsWith } from '../../../designer/paths.js';
import type { Finding, Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { Icon } from '../icons.js';
import { thoseAt } from '../paths.js';

let wanted: Path | undefined;

/** The next control to appear at or within this path takes the focus. */
export function focusNext(at: Path): void {
  wanted = at;
}

export function takeFocus(at: Path, control: { focus(): void } | null): void {
  if (!control || !wanted || !startsWith(at, wanted)) return;

  wanted = undefined;
  // A dialog that is closing gives the focus back first.
  queueMicrotask(() => control.focus());
}

/** What every control for one value is given. */
export interface ValueProps {
  readonly at: Path;
  /** For a screen reader. */
  readonly label: string;
  /** Left empty, the key stays in the file. */
  readonly isKept?: boolean | undefined;
}

/** The value at a path, and what a control needs to know about it. */
export function useValue({ at, isKept }: Pick<ValueProps, 'at' | 'isKept'>) {
  const { yaml, isReadOnly, edit } = useDesign();
  const value = yaml.valueAt(at);

  return {
    value,
    written: yaml.writtenAt(at) ?? '',
    isFixed: isReadOnly || yaml.anchorOf(at) !== undefined,
    set: (given: unknown) => edit(given === undefined ? { kind: 'remove', at } : { kind: 'set', at, value: given }),
    removeIfEmpty(): void {
      if (value === '' && !isKept) edit({ kind: 'remove', at });
    },
  };
}

export function useFindings(at: Path): Finding[] {
  return thoseAt(useDesign().analysis.findings, at);
}

export function Findings({ at }: { at: Path }) {
  return useFindings(at).map(({ severity, message }) => (
    <p key={message} className={`finding text ${severity === 'error' ? 'bad' : 'warn'}`}>
      {message}
    </p>
  ));
}

/** Says where to change a value that comes from an anchor, unless the value around it has said so. */
export function AnchorNote({ at }: { at: Path }) {
  const { yaml, reveal } = useDesign();
  const anchor = yaml.anchorOf(at);
  if (!anchor || yaml.anchorOf(at.slice(0, -1))) return null;

  return (
    <small>
      This comes from the anchor <code>&amp;{anchor.name}</code>.{' '}
      <button type="button" className="link" onClick={() => reveal(anchor.path)}>
        Change it on line {anchor.line}
      </button>
    </small>
  );
}

const BARE = /^(-?(0|[1-9]\d{0,99})(\.\d+)?|true|false|null)$/;

/** @param props.takes whether a number, a boolean or null that is typed stands as such, and not as a text */
export function TextInput(props: ValueProps & { readonly takes?: (read: unknown) => boolean }) {
  const { at, label, takes } = props;
  const { type } = useDesign();
  const { written, isFixed, removeIfEmpty } = useValue(props);

  function write(text: string): void {
    const isBare = BARE.test(text) && takes?.(JSON.parse(text));
    type({ kind: 'set', at, value: isBare ? new Bare(text) : text });
  }

  // An input would drop the line ends.
  const [Control] = useState<'textarea' | 'input'>(written.includes('\n') ? 'textarea' : 'input');
  return (
    <Control
      ref={(control: HTMLElement | null) => takeFocus(at, control)}
      aria-label={label}
      value={written}
      readOnly={isFixed}
      onChange={({ target }) => write(target.value)}
      onBlur={removeIfEmpty}
    />
  );
}

interface CommitInputProps {
  readonly label: string;
  readonly value: string;
  readonly isFixed?: boolean;
  readonly placeholder?: string;
  readonly className?: string;
  readonly onCommit: (text: string) => void;
}

/** Takes its text on Enter or when it is left, since half a name must not be followed into every formula. */
export function CommitInput({ label, value, isFixed, onCommit, ...others }: CommitInputProps) {
  const [typed, setTyped] = useState<string>();

  function commit(): void {
    setTyped(undefined);
    if (typed?.trim() && typed.trim() !== value) onCommit(typed.trim());
  }

  function commitByKey(event: KeyboardEvent): void {
    if (event.key !== 'Enter') return;
    // The focus may move to a new field, which must not get this key.
    event.preventDefault();
    commit();
  }

  return (
    <input
      {...others}
      aria-label={label}
      value={typed ?? value}
      readOnly={isFixed}
      spellCheck={false}
      onChange={({ target }) => setTyped(target.value)}
      onBlur={commit}
      onKeyDown={commitByKey}
    />
  );
}

/** The name of the step, task or key at a path. */
export function NameInput({ at, label, name }: ValueProps & { readonly name: string }) {
  const { edit } = useDesign();
  const { isFixed } = useValue({ at });
  return (
    <CommitInput
      className="name"
      {...{ label, isFixed }}
      value={name}
      onCommit={(name) => edit({ kind: 'rename', at, name })}
    />
  );
}

const WORDS = new Map<unknown, string>([
  [true, 'yes'],
  [false, 'no'],
]);

export function ChoiceInput(props: ValueProps & { readonly choices: readonly unknown[] }) {
  const { at, label, isKept } = props;
  const { value, isFixed, set } = useValue(props);
  const choices = value === undefined || props.choices.includes(value) ? props.choices : [value, ...props.choices];

  return (
    <select
      ref={(select) => takeFocus(at, select)}
      aria-label={label}
      className={value === undefined ? 'default' : undefined}
      value={value === undefined ? '' : String(value)}
      disabled={isFixed}
      onChange={({ target }) => set(choices.find((choice) => String(choice) === target.value))}
    >
      {(!isKept || value === undefined) && <option value="">{isKept ? 'Choose' : 'default'}</option>}
      {choices.map((choice) => (
        <option key={String(choice)} value={String(choice)}>
          {WORDS.get(choice) ?? String(choice)}
        </option>
      ))}
    </select>
  );
}

// No name has a space at either end.
const ANOTHER = ' another';

/** One of the names that are known, such as a table's, or any other. */
export function NamePicker(props: ValueProps & { readonly names: readonly string[] }) {
  const { at, label, names, isKept } = props;
  const { written, isFixed, set } = useValue(props);
  const [isTyped, setTyped] = useState(false);
  if (isTyped || isFixed) return <TextInput {...props} />;

  function choose(name: string): void {
    if (name !== ANOTHER) return void set(name || undefined);
    focusNext(at);
    setTyped(true);
  }

  return (
    <select
      ref={(select) => takeFocus(at, select)}
      aria-label={label}
      value={written}
      onChange={({ target }) => choose(target.value)}
    >
      {(!isKept || written === '') && <option value="">{isKept ? 'Choose' : 'none'}</option>}
      {[...new Set([...names, written])].filter(Boolean).map((name) => (
        <option key={name}>{name}</option>
      ))}
      <option value={ANOTHER}>Another name…</option>
    </select>
  );
}

interface ChipProps {
  readonly title?: string | undefined;
  readonly label: string;
  readonly onClick: () => void;
  readonly children?: ReactNode;
}

/** Offers something to add. */
export function Chip({ title, label, onClick, children }: ChipProps) {
  return (
    <button type="button" className="chip" title={title} onClick={onClick}>
      <Icon name="add" /> {label} {children}
    </button>
  );
}
