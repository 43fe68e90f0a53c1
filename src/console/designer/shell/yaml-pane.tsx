import type { CompletionContext } from '@codemirror/autocomplete';
import { EditorView } from '@codemirror/view';
import { useEffect, useLayoutEffect, useRef } from 'react';
import type { Finding } from '../../../designer/protocol.js';
import { roleAt } from '../../../designer/schema-paths.js';
import { completeFormula } from '../code/formula-language.js';
import { markFindings, markLines, offsetOf } from '../code/marks.js';
import { type Design, useDesign } from '../design.js';
import { formulaSetting } from '../forms/formula-input.js';

interface YamlPaneProps {
  /** Whether the analysis is of the text as it is now. */
  readonly isCurrent: boolean;
  readonly opensAt: Finding | undefined;
}

/** The file's text. It marks what is selected, and selects what the cursor is put on. */
export function YamlPane({ isCurrent, opensAt }: YamlPaneProps) {
  const design = useDesign();
  const { draft, yaml, analysis, selection, select } = design;
  const { view, host } = draft;
  const pane = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    pane.current?.replaceChildren(host);
    if (!opensAt) return;

    const anchor = offsetOf(view.state, opensAt);
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
  }, [host, view, opensAt]);

  useEffect(() => {
    draft.onCursor = (offset) => draft.state.isReadable && select(draft.state.yaml.pathAt(offset));
    draft.complete = (context) => completeInText(context, design);
  }, [draft, select, design]);

  useEffect(() => {
    const own = analysis.findings.filter(({ path }) => path === draft.path);
    if (isCurrent) view.dispatch({ effects: markFindings(view.state, own) });
  }, [draft, view, analysis, isCurrent]);

  useEffect(() => {
    const isMarked = selection.length > 0 && draft.state.isReadable && !view.hasFocus;
    const [from = 0, to = 0] = (isMarked && yaml.rangeOf(selection)) || [];
    view.dispatch({ effects: markLines(view.state, { from, to }) });
  }, [draft, view, yaml, selection]);

  useEffect(() => {
    const [from] = (selection.length > 0 && draft.state.isReadable && draft.state.yaml.rangeOf(selection)) || [];
    if (from === undefined || view.hasFocus) return;
    view.dispatch({ effects: EditorView.scrollIntoView(from, { y: 'start', yMargin: 120 }) });
  }, [draft, view, selection]);

  return <section className="yaml" aria-label="Text" ref={pane} />;
}

/** A formula is completed in the text as it is in a form. */
function completeInText(context: CompletionContext, design: Design) {
  const { yaml, isReadable } = design.draft.state;
  const at = isReadable ? yaml.pathAt(context.pos) : [];
  const role = roleAt(design.schema, at);
  const scalar = yaml.scalarAt(at);
  if (!scalar || (role !== 'formula' && role !== 'template')) return null;

  const start = (yaml.nodeAt(at)?.range[0] ?? 0) + Number(!scalar.isPlain);
  return start <= context.pos ? completeFormula(context, start, formulaSetting(design, at, role === 'template')) : null;
}
