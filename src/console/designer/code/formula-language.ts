import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionSource,
  closeBrackets,
  closeBracketsKeymap,
  snippetCompletion,
} from '@codemirror/autocomplete';
import { insertNewline } from '@codemirror/commands';
import type { EditorState, Extension } from '@codemirror/state';
import { Decoration, EditorView, keymap, showTooltip, type Tooltip } from '@codemirror/view';
import type { FunctionHelp, RouteResult, ScopeName } from '../../../designer/protocol.js';
import { isSymbol, namesBeforeDot, openCall, tokensOf } from './formula-tokens.js';

export interface FormulaSetting {
  readonly isTemplate: boolean;
  readonly functions: readonly FunctionHelp[];
  /** What the formula may name. */
  scope(): Promise<RouteResult<'scope'>>;
}

const NAME_SO_FAR = /\$*[\p{L}\p{N}_]*$/u;

/** Colours, completion and the help of the function that the cursor is in. */
export function formulaLanguage(setting: FormulaSetting): Extension {
  return [
    EditorView.decorations.compute(['doc'], ({ doc }) => colours(doc.toString(), setting.isTemplate)),
    showTooltip.compute(['doc', 'selection'], (state) => helpAtCursor(state, setting)),
    setting.isTemplate ? [] : [closeBrackets(), keymap.of(closeBracketsKeymap)],
    completing((context) => completeFormula(context, 0, setting)),
    // People end a field with Enter, and do not mean a second line.
    keymap.of([{ key: 'Enter', run: () => true, shift: insertNewline }]),
  ];
}

export function completing(source: CompletionSource) {
  return [autocompletion({ icons: false, override: [source] }), keymap.of([{ key: 'Tab', run: acceptCompletion }])];
}

function colours(text: string, isTemplate: boolean) {
  const marks = tokensOf(text, isTemplate).tokens.map(({ kind, offset, end }, index, tokens) => {
    const isCall = kind === 'word' && isSymbol(tokens[index + 1], '(');
    return Decoration.mark({ class: isCall ? 'function' : kind }).range(offset, end);
  });
  return Decoration.set(marks);
}

function helpAtCursor(state: EditorState, { isTemplate, functions }: FormulaSetting): Tooltip | null {
  const call = openCall(tokensOf(state.sliceDoc(0, state.selection.main.head), isTemplate).tokens);
  const help = functions.find(({ name }) => name === call?.text.toUpperCase());
  return call && help ? { pos: call.offset, above: true, create: () => ({ dom: helpElement(help) }) } : null;
}

function helpElement({ signature, help }: FunctionHelp): HTMLElement {
  const element = Object.assign(document.createElement('div'), { className: 'help' });
  element.append(Object.assign(document.createElement('code'), { textContent: signature }), help);
  return element;
}

/** @param start where the formula begins in the editor's text */
export async function completeFormula(context: CompletionContext, start: number, setting: FormulaSetting) {
  const typed = context.state.sliceDoc(start, context.pos);
  const name = NAME_SO_FAR.exec(typed)?.[0] ?? '';
  const before = typed.slice(0, typed.length - name.length);
  const { tokens, endsInFormula } = tokensOf(before, setting.isTemplate);
  const owners = namesBeforeDot(tokens).map(({ offset, end }) => before.slice(offset, end).toLowerCase());

  const isWanted = context.explicit || name !== '' || owners.length > 0 || before.endsWith('{');
  if (!endsInFormula || !isWanted || /^\d/.test(name)) return null;

  const scope = await setting.scope();
  const names = owners.reduce(
    (within, owner) => within.find(({ text }) => text.toLowerCase() === owner)?.members ?? [],
    scope.names,
  );
  const functions = setting.functions.filter((each) => owners.length === 0 && scope.functions.includes(each.name));

  const options = [...names.map(nameOption), ...functions.map(functionOption)];
  return { from: context.pos - name.length, options, validFor: /^\$*[\p{L}\p{N}_]*$/u };
}

function nameOption({ text, kind, detail }: ScopeName): Completion {
  const isOwn = kind === 'field' || kind === 'local';
  // A name is found by its letters, with no need to type the backticks that it takes.
  return {
    label: text.replaceAll('`', ''),
    apply: text,
    detail: detail || (kind === 'builtIn' ? '' : kind),
    boost: isOwn ? 2 : 1,
  };
}

function functionOption(help: FunctionHelp): Completion {
  const { name, signature } = help;
  const template = signature.endsWith('()') ? `${name}()` : `${name}(#{})`;
  return snippetCompletion(template, {
    label: name,
    detail: signature.replace(/^\w+/, ''),
    info: () => helpElement(help),
  });
}
