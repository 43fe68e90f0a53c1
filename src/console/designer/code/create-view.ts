import { standardKeymap } from '@codemirror/commands';
import type { ChangeSpec, Extension } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import styles from './code.css?inline';

const sheet = new CSSStyleSheet();
sheet.replaceSync(styles);

/** Left to the browser, typing over coloured text makes an inline style, which the content security policy refuses. */
const TYPING_OVER = EditorView.domEventHandlers({
  beforeinput(event, view) {
    if (event.inputType !== 'insertText' || view.state.selection.main.empty || view.state.readOnly) return false;

    view.dispatch(view.state.replaceSelection(event.data ?? ''), { userEvent: 'input.type', scrollIntoView: true });
    return true;
  },
});

/**
 * An editor, and the element to put into the page. It lives in a shadow root, since only there does CodeMirror add its
 * styles in a way that the content security policy allows.
 */
export function createView(label: string, doc: string, extensions: Extension): { view: EditorView; host: HTMLElement } {
  const host = document.createElement('div');
  const root = host.attachShadow({ mode: 'open' });
  root.adoptedStyleSheets = [sheet];

  const labelled = EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' });
  const view = new EditorView({
    doc,
    root,
    parent: root,
    extensions: [extensions, labelled, TYPING_OVER, keymap.of(standardKeymap)],
  });
  return { view, host };
}

/** One change that leaves the common start and end alone, so that the cursor and the marks there stay. */
export function changeBetween(before: string, after: string): ChangeSpec {
  const shortest = Math.min(before.length, after.length);
  let start = 0;
  let end = 0;
  while (start < shortest && before[start] === after[start]) start++;
  while (start + end < shortest && before.at(-1 - end) === after.at(-1 - end)) end++;

  return { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
}
