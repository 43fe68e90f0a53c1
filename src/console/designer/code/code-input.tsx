import { Annotation, EditorState, type Extension } from '@codemirror/state';
import { EditorView, repositionTooltips } from '@codemirror/view';
import { useEffect, useEffectEvent, useLayoutEffect, useRef } from 'react';
import type { Finding } from '../../../designer/protocol.js';
import { asEdited } from '../file-text.js';
import { changeBetween, createView } from './create-view.js';
import { MARK_LAYERS, markWithinValue } from './marks.js';

interface CodeInputProps {
  readonly label: string;
  readonly value: string;
  readonly onChange: (value: string) => void;
  readonly onBlur?: (() => void) | undefined;
  /** Called once. Give the element another key for another language. */
  readonly language: () => Extension;
  readonly isReadOnly?: boolean;
  readonly findings?: readonly Finding[];
  /** Called with the editor once it is in the page. */
  readonly onReady?: (view: EditorView) => void;
}

const fromOutside = Annotation.define<true>();

/** A small editor that stands in a form as a text field does. */
export function CodeInput(props: CodeInputProps) {
  const { label, isReadOnly = false, findings = [], onBlur } = props;
  const value = asEdited(props.value);
  const element = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const isTyping = useRef(false);
  const latest = useEffectEvent(() => props);

  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (!docChanged || transactions.some((each) => each.annotation(fromOutside))) return;
      isTyping.current = true;
      latest().onChange(state.doc.toString());
    });

    const extensions = [latest().language(), EditorState.readOnly.of(isReadOnly), EditorView.lineWrapping];
    const { view, host } = createView(label, asEdited(latest().value), [extensions, MARK_LAYERS, listener]);
    // Making an editor has the browser lay out whatever has changed, so a form's editors enter the page together.
    queueMicrotask(() => element.current?.replaceChildren(host));
    editor.current = view;
    latest().onReady?.(view);
    return () => view.destroy();
  }, [label, isReadOnly]);

  // What was just typed stays as it is, even if the file spells it otherwise.
  useEffect(() => {
    const view = editor.current;
    const shown = view?.state.doc.toString();
    if (isTyping.current || shown === undefined || shown === value) return;
    view?.dispatch({ changes: changeBetween(shown, value), annotations: fromOutside.of(true) });
  }, [value]);
  useEffect(() => {
    isTyping.current = false;
    // A message that appears above moves the editor, and its completions must follow.
    if (editor.current?.hasFocus) repositionTooltips(editor.current);
  });

  const underlines = findings.map(({ offset, message }) => `${offset} ${message}`).join();
  useEffect(() => {
    const view = editor.current;
    // Every update of an editor makes the browser lay the page out, and most editors have nothing to underline.
    if (!view || !underlines) return;

    view.dispatch({ effects: markWithinValue(view.state, latest().findings ?? []) });
    return () => view.dispatch({ effects: markWithinValue(view.state, []) });
  }, [underlines]);

  // biome-ignore lint/a11y/noStaticElementInteractions: the event is that of the editor within
  return <div className={isReadOnly ? 'code-input fixed' : 'code-input'} ref={element} onBlur={onBlur} />;
}
