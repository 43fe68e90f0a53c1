import type { FormulaValues, Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { thoseAt } from '../paths.js';
import { useDesigner, useSettled } from '../queries.js';
import { useLatestRun } from '../workflow/latest-run.js';

/** What the formula at a path gave for the row of the sample that is on show. */
export function SampleValues({ at }: { at: Path }) {
  const { formulas, row, trace } = useDesign().trial;
  const results = thoseAt(formulas, at)[0]?.results ?? [];
  return trace && <ValueLine results={results.filter((result) => result.row === row?.number)} />;
}

/** A workflow has no sample. Its latest run stands in for one. */
export function useWorkflowValues() {
  const { draft, yaml, isReadOnly } = useDesign();
  const run = useLatestRun();
  const request = { path: draft.path, text: useSettled(yaml.text) };
  return useDesigner('evaluateWorkflow', isReadOnly ? undefined : request, `${run?.id} ${run?.endedAt}`).data;
}

export function WorkflowValues({ at }: { at: Path }) {
  const { isReadOnly } = useDesign();
  const run = useLatestRun();
  const formulas = useWorkflowValues()?.formulas ?? [];
  if (isReadOnly) return null;

  const note = run ? `with the tasks of run #${run.id} and the variables of the next` : 'before any run';
  return <ValueLine results={thoseAt(formulas, at)[0]?.results ?? []} note={note} />;
}

/** It keeps its height while there is no value, so that the form does not jump as a formula is typed. */
function ValueLine({ results, note }: { results: FormulaValues['results']; note?: string }) {
  const text = results.map((result) => result.text).join(', then ');

  return (
    <small className={results.some(({ isError }) => isError) ? 'value alarm' : 'value'} title={text}>
      {text && `= ${text}`} {text && note && <i>{note}</i>}
    </small>
  );
}
