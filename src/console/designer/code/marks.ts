import { type EditorState, type Range, StateEffect, StateField } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view';
import type { Finding } from '../../../designer/protocol.js';

type Marks = readonly Range<Decoration>[];

/** Marks that move with the text until they are replaced. */
function layer() {
  const replace = StateEffect.define<Marks>();
  const field = StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update(marks, { effects, changes }) {
      const effect = effects.find((each) => each.is(replace));
      return effect ? Decoration.set(effect.value, true) : marks.map(changes);
    },
    provide: (self) => EditorView.decorations.from(self),
  });
  return { field, replace };
}

const chosenLines = layer();
const findingMarks = layer();
export const MARK_LAYERS = [chosenLines.field, findingMarks.field];

const CHOSEN = Decoration.line({ class: 'chosen' });

export function markLines({ doc }: EditorState, range: { from: number; to: number } | undefined) {
  const marks: Range<Decoration>[] = [];
  for (let at = range?.from ?? 0; at < Math.min(range?.to ?? 0, doc.length); at = doc.lineAt(at).to + 1) {
    marks.push(CHOSEN.range(doc.lineAt(at).from));
  }
  return chosenLines.replace.of(marks);
}

export function offsetOf({ doc }: EditorState, { line, column }: { line: number; column: number }): number {
  const { from, to } = doc.line(Math.min(line, doc.lines));
  return Math.min(from + column - 1, to);
}

/** Underlines each finding, and writes its message under its line. */
export function markFindings(state: EditorState, findings: readonly Finding[]) {
  const marks = findings.flatMap((finding) => {
    const from = offsetOf(state, finding);
    const message = Decoration.widget({ widget: new Message(finding), block: true, side: 1 });
    return [...underline(state, from, finding), message.range(state.doc.lineAt(from).to)];
  });
  return findingMarks.replace.of(marks);
}

/** Only underlines, in an editor that holds the one value that the findings are about. */
export function markWithinValue(state: EditorState, findings: readonly Finding[]) {
  const last = Math.max(state.doc.length - 1, 0);
  return findingMarks.replace.of(findings.flatMap((each) => underline(state, Math.min(each.offset ?? 0, last), each)));
}

function underline(state: EditorState, from: number, { severity }: Finding): Marks {
  const [word] = /^(\$*[\p{L}\p{N}_]+|.)/u.exec(state.sliceDoc(from, from + 200)) ?? [];
  return word ? [Decoration.mark({ class: `underlined ${severity}` }).range(from, from + word.length)] : [];
}

class Message extends WidgetType {
  constructor(private readonly finding: Finding) {
    super();
  }

  toDOM(): HTMLElement {
    const { severity, message } = this.finding;
    return Object.assign(document.createElement('div'), { className: `finding ${severity}`, textContent: message });
  }
}
