import { useMutation } from '@tanstack/react-query';
import { type ComponentType, useState } from 'react';
import { valueAt } from '../../../designer/paths.js';
import type { Finding, Path } from '../../../designer/protocol.js';
import { callDesigner } from '../../api/designer.js';
import { Badge } from '../../parts/badge.js';
import { counted } from '../../parts/format.js';
import { Problem } from '../../parts/states.js';
import { linkTo } from '../../shell/location.js';
import { offsetOf } from '../code/marks.js';
import { useDesign } from '../design.js';
import { IconButton } from '../icons.js';
import { stepAround } from '../type/steps.js';
import { Tabs } from './tabs.js';

type Tab = 'Try it' | 'Problems' | 'Tests';
const MOST_LISTED = 200;

export function Dock({ TryIt, opensWithProblems }: { TryIt: ComponentType | undefined; opensWithProblems: boolean }) {
  const { file, analysis, trial, isReadOnly } = useDesign();
  const { findings } = analysis;
  const usual = file.kind === 'test' ? 'Tests' : TryIt && 'Try it';
  const [tab, setTab] = useState<Tab | undefined>(opensWithProblems ? 'Problems' : usual);
  const tone = findings.some(({ severity }) => severity === 'error') ? 'bad' : 'warn';

  const tabs = [
    ...(TryIt
      ? [['Try it', trial.trace && !trial.isStale && <Badge key="" status={trial.trace.status} />] as const]
      : []),
    [
      'Problems',
      findings.length > 0 && (
        <span key="" className={`badge ${tone}`}>
          {findings.length}
        </span>
      ),
    ] as const,
    ...(isReadOnly ? [] : [['Tests'] as const]),
  ];

  return (
    <div className="dock">
      <Tabs<Tab> label="Results" tabs={tabs} current={tab} onChoose={setTab}>
        {tab && <IconButton icon="close" label="Hide the results" onClick={() => setTab(undefined)} />}
      </Tabs>
      {tab && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it must scroll by keyboard
        <section aria-label={tab} tabIndex={0}>
          {tab === 'Try it' && TryIt && <TryIt />}
          {tab === 'Problems' && <FindingList />}
          {tab === 'Tests' && <Tests />}
        </section>
      )}
    </div>
  );
}

export function FindingList() {
  const { draft, yaml, analysis, select } = useDesign();
  if (analysis.findings.length === 0) return <p className="padded muted">No problems.</p>;

  function goToFinding(finding: Finding): void {
    const { view } = draft;
    if (finding.at) select(finding.at);
    view.dispatch({ selection: { anchor: offsetOf(view.state, finding) }, scrollIntoView: true });
    if (!finding.at) view.focus();
  }

  return (
    <ul className="results">
      {[...analysis.findings.slice(0, MOST_LISTED).entries()].map(([index, finding]) => (
        <li key={index}>
          <span className={`badge ${finding.severity === 'error' ? 'bad' : 'warn'}`}>{finding.severity}</span>
          {finding.path === draft.path ? (
            <button type="button" className="link" onClick={() => goToFinding(finding)}>
              Line {finding.line}
            </button>
          ) : (
            <a
              href={linkTo('designer', { file: finding.path, line: String(finding.line) })}
            >{`${finding.path}:${finding.line}`}</a>
          )}
          <span className="grow text">
            {finding.at && <b className="place">{placeInWords(yaml.data, finding.at)}</b>}
            {finding.message}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** Such as `addOrder › set › total`, for a reader who has only the diagram and the forms on show. */
function placeInWords(data: unknown, at: Path): string {
  const step = stepAround(data, at);
  const keys = at.slice(step?.length).filter((key) => typeof key === 'string' && key !== 'name');
  return [step && valueAt(data, [...step, 'name']), ...keys].filter(Boolean).join(' › ');
}

function Tests() {
  const { file, draft, save } = useDesign();
  const isSubject = file.kind === 'type' || file.kind === 'workflow';
  const own = isSubject ? { subject: file.name } : file.kind === 'test' && { path: file.path };

  const { mutate, data, error, isPending } = useMutation({
    async mutationFn(which: { subject?: string; path?: string }) {
      if (draft.state.isChanged && !(await save())) throw new Error('Tests run what is saved, and this file is not.');
      return (await callDesigner('runTests', which)).tests;
    },
  });
  const failed = data?.filter(({ failures }) => failures.length > 0) ?? [];
  const verb = draft.state.isChanged ? 'Save and run' : 'Run';

  return (
    <>
      <div className="dock-actions">
        {own && (
          <button type="button" className="primary" disabled={isPending} onClick={() => mutate(own)}>
            {verb} its tests
          </button>
        )}
        <button type="button" disabled={isPending} onClick={() => mutate({})}>
          {verb} all tests
        </button>
        <output className="muted">
          {isPending && 'Running on a fresh database…'}
          {data && `${counted(data.length - failed.length, 'test')} passed, ${failed.length} failed.`}
        </output>
      </div>
      <Problem error={error} />
      <ul className="results">
        {[...failed, ...(data ?? []).filter((test) => !failed.includes(test))].map(({ name, path, line, failures }) => (
          <li key={`${path}:${line}`}>
            <Badge status={failures.length > 0 ? 'failed' : 'passed'} />
            <div className="grow text">
              {name}
              {failures.length > 0 && <pre>{failures.join('\n')}</pre>}
            </div>
            <a href={linkTo('designer', { file: path, line: String(line) })}>{`${path}:${line}`}</a>
          </li>
        ))}
      </ul>
    </>
  );
}
