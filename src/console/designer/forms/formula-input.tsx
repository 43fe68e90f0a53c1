import { startCompletion } from '@codemirror/autocomplete';
import type { EditorView } from '@codemirror/view';
import type { Path } from '../../../designer/protocol.js';
import { callDesigner } from '../../api/designer.js';
import { CodeInput } from '../code/code-input.js';
import { type FormulaSetting, formulaLanguage } from '../code/formula-language.js';
import { type Design, useDesign } from '../design.js';
import { SampleValues, WorkflowValues } from './formula-values.js';
import { takeFocus, useFindings, useValue, type ValueProps } from './inputs.js';

/** The editor of every formula, and of every text with placeholders. */
export function FormulaInput(props: ValueProps & { readonly isTemplate?: boolean }) {
  const { at, label, isTemplate = false } = props;
  const design = useDesign();
  const { written, isFixed, removeIfEmpty } = useValue(props);
  const findings = useFindings(at);
  const Values = design.file.kind === 'workflow' ? WorkflowValues : SampleValues;

  function write(text: string): void {
    design.type(isTemplate ? { kind: 'set', at, value: text } : { kind: 'setFormula', at, formula: text });
  }

  function offerNames(view: EditorView): void {
    view.focus();
    if (view.state.doc.length === 0 && !isTemplate) startCompletion(view);
  }

  return (
    <div className="formula">
      <CodeInput
        key={at.join('\n')}
        {...{ label, findings }}
        value={written}
        isReadOnly={isFixed}
        language={() => formulaLanguage(formulaSetting(design, at, isTemplate))}
        onChange={write}
        onBlur={removeIfEmpty}
        onReady={(view) => takeFocus(at, { focus: () => offerNames(view) })}
      />
      {findings.length === 0 && <Values at={at} />}
    </div>
  );
}

export function formulaSetting({ draft, reference }: Design, at: Path, isTemplate: boolean): FormulaSetting {
  const scope = () => callDesigner('scope', { path: draft.path, text: draft.state.text, at });
  return { isTemplate, functions: reference.functions, scope };
}
