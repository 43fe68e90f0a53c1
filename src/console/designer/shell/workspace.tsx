import { useQuery } from '@tanstack/react-query';
import { useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import { applyEdits } from '../../../designer/edits/apply-edits.js';
import { EditRefused } from '../../../designer/edits/edit-refused.js';
import type { Analysis, Edit, FileEntry, JsonSchema, Path, Reference } from '../../../designer/protocol.js';
import { callDesigner } from '../../api/designer.js';
import { Problem } from '../../parts/states.js';
import { useLocation } from '../../shell/location.js';
import { announce } from '../../shell/toasts.js';
import { type Design, DesignContext } from '../design.js';
import { type FileDraft, onDraftChange } from '../draft.js';
import { EDITORS } from '../editors.js';
import { refreshFiles, useLast, useSettled } from '../queries.js';
import { useTrial } from '../trial.js';
import { ConflictNotice } from './conflict.js';
import { Dock } from './dock.js';
import { Guarded } from './guarded.js';
import { type ListSwitch, Toolbar, type View } from './toolbar.js';
import { YamlPane } from './yaml-pane.js';

interface Analyzed {
  readonly text: string;
  /** That of the other files when it was made. */
  readonly edition: string;
  readonly analysis: Analysis;
}

interface WorkspaceProps {
  readonly file: FileEntry;
  readonly draft: FileDraft;
  /** As the file was when it was opened. */
  readonly analyzed: Analyzed;
  readonly reference: Reference;
  /** Changes whenever any file does on disk. */
  readonly edition: string;
  readonly isGone: boolean;
  readonly list: ListSwitch;
}

/** From this width on, the YAML fits beside the diagram and the form. */
const BOTH_PX = 1200;
let preferredView: View = innerWidth >= BOTH_PX ? 'Both' : 'Design';

export function Workspace({ file, draft, analyzed: opened, reference, edition, isGone, list }: WorkspaceProps) {
  const state = useSyncExternalStore(onDraftChange, () => draft.state);
  const { analyzed, error } = useAnalysis(draft, opened, edition);
  const { text, analysis } = analyzed;
  const isReadOnly = !draft.isWritable;

  const isTraced = file.kind === 'type' && !isReadOnly;
  const traced = useMemo(() => (isTraced ? { path: draft.path, text } : undefined), [isTraced, draft, text]);
  const trial = useTrial(traced, analysis, analyzed.edition);

  const [firstError] = useState(() =>
    state.isChanged
      ? undefined
      : analysis.findings.find((each) => each.severity === 'error' && each.path === file.path),
  );
  const [view, setView] = useState<View>(firstError ? 'YAML' : preferredView);
  const [selection, select] = useState<Path>([]);
  const schema = reference.schemas[file.kind];

  const { line } = useLocation().params;
  useEffect(() => {
    const { yaml } = draft.state;
    if (line) select(yaml.pathAt(yaml.offsetOf(Number(line) + 1, 1) - 1));
  }, [draft, line]);

  const design: Design = useMemo(
    () => ({
      ...{ file, draft, isReadOnly, schema, reference, analysis, trial, selection, select },
      yaml: state.yaml,
      edit: (...edits) => edit(draft, schema, edits, false),
      type: (...edits) => edit(draft, schema, edits, true),
      save: () => save(draft, isGone),
      reveal(at) {
        setView((shown) => (shown === 'Design' ? 'Both' : shown));
        select(at);
      },
    }),
    [file, draft, isReadOnly, schema, reference, analysis, trial, selection, state.yaml, isGone],
  );

  function chooseView(chosen: View): void {
    preferredView = chosen;
    setView(chosen);
  }

  const { Board, Panel, TryIt } = EDITORS[file.kind];
  const hasDesign = view !== 'YAML' && state.yaml.data !== undefined;
  const hasText = view !== 'Design' || !state.isReadable;
  const shown = [hasDesign && Board && 'board', hasDesign && 'panel', hasText && 'yaml'];

  return (
    <DesignContext value={design}>
      <title>{`${file.name} · Designer · Rowgate`}</title>
      <Toolbar {...{ state, view, list, isGone }} onView={chooseView} />
      <Problem error={error} />
      {state.conflict && <ConflictNotice disk={state.conflict} />}
      {file.problemCount > 0 && !isReadOnly && (
        <p className="notice bad">
          The saved file has errors. Until it is mended, the definitions that last loaded stay in use.
        </p>
      )}
      {isGone && <p className="notice warn">This file has been deleted on disk. Saving writes it again.</p>}
      {file.builtIn && (
        <p className="notice">
          <span>
            This definition is built in code. Change it in <b>{file.builtIn}</b>.
          </span>
        </p>
      )}
      <div className="panes" data-kind={file.kind} data-shows={shown.filter(Boolean).join(' ')}>
        {hasDesign && Board && (
          <section className="board" aria-label="Diagram" inert={!state.isReadable}>
            <Guarded text={state.text}>
              <Board />
            </Guarded>
          </section>
        )}
        {hasDesign && (
          <section className="panel" aria-label="Form" inert={!state.isReadable}>
            <Guarded text={state.text}>
              <Panel />
            </Guarded>
          </section>
        )}
        {hasText && <YamlPane isCurrent={text === state.text} opensAt={firstError} />}
        <Dock TryIt={isReadOnly ? undefined : TryIt} opensWithProblems={firstError !== undefined} />
      </div>
    </DesignContext>
  );
}

/** Of the draft once the typing pauses. A file that cannot be changed keeps the analysis that it was opened with. */
function useAnalysis({ path, state, isWritable }: FileDraft, opened: Analyzed, edition: string) {
  const text = useSettled(state.text);

  const { data, error } = useQuery({
    queryKey: ['designer', 'analyze', path, text, edition],
    queryFn: async ({ signal }) => ({ text, edition, analysis: await callDesigner('analyze', { path, text }, signal) }),
    enabled: isWritable,
    gcTime: 0,
  });

  return { analyzed: useLast(data) ?? opened, error };
}

function edit(draft: FileDraft, schema: JsonSchema, edits: Edit[], isTyping: boolean): boolean {
  if (!draft.isWritable) return false;

  try {
    draft.write(applyEdits(draft.state.text, edits, schema), isTyping);
    return true;
  } catch (error) {
    if (!(error instanceof EditRefused)) throw error;
    announce(error.message);
    return false;
  }
}

async function save(draft: FileDraft, isGone: boolean): Promise<boolean> {
  try {
    const isSaved = await draft.save(isGone);
    if (!isSaved) announce('Nothing was saved. Settle the conflict first.');
    return isSaved;
  } catch (error) {
    announce(`Nothing was saved. ${(error as Error).message}`);
    return false;
  } finally {
    void refreshFiles();
  }
}
