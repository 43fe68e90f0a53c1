import { useMemo, useState } from 'react';
import { parseText } from '../../designer/edits/yaml-text.js';
import type { Analysis, Draft, FormulaValues, Sample, SampleMessage } from '../../designer/protocol.js';
import type { RowTrace } from '../../origins/trace/row-trace.js';
import type { Trace } from '../../origins/trace/trace-message.js';
import { useDesigner, useLast, useSettled } from './queries.js';

/** A sample message, and what the draft of a type does with it. */
export interface Trial {
  readonly samples: readonly Sample[];
  readonly message: SampleMessage;
  setMessage(message: SampleMessage): void;
  /** A draft that calls out is traced only by this. */
  run(): void;
  readonly isRunning: boolean;
  readonly error: Error | null;
  /** The last one. It stays while the draft has errors, so that the diagram does not flicker as a formula is typed. */
  readonly trace: Trace | undefined;
  /** The trace is of an earlier draft, and no other is on its way. */
  readonly isStale: boolean;
  readonly formulas: readonly FormulaValues[];
  /** The row whose path and values are on show. */
  readonly row: RowTrace | undefined;
  showRow(number: number): void;
}

/** By file. In memory only, since a sample may hold a sensitive value. */
const typedMessages = new Map<string, SampleMessage>();
const NONE: readonly never[] = [];

/**
 * @param draft undefined for a file that cannot be traced
 * @param analysis of that very draft
 * @param edition that of the files when the analysis was made, since a change to shared steps can make a type call out
 */
export function useTrial(draft: Draft | undefined, analysis: Analysis, edition: string): Trial {
  const { isSound } = analysis;
  const samples = useSamples(isSound ? draft : undefined, edition);
  const [typed, setTyped] = useState(draft && typedMessages.get(draft.path));
  const message = typed ?? samples?.[0];
  const settled = useSettled(message);

  const [asked, setAsked] = useState({ draft, message, times: 0 });
  const isAsked = asked.times > 0 && asked.draft === draft && asked.message?.body === settled?.body;
  const mayRun = isSound && (isAsked || !analysis.callsOut);
  const request =
    draft && mayRun && settled ? { ...draft, body: settled.body, contentType: settled.contentType } : undefined;
  const {
    data: latest,
    error,
    isFetching,
  } = useDesigner('trace', request, `${asked.times} ${analysis.callsOut ? '' : edition}`);
  const data = useLast(latest);
  const isStale = latest === undefined;

  const [rowNumber, showRow] = useState<number>();
  const isRunning = isFetching || message !== settled;

  return useMemo(() => {
    const rows = data?.trace.rows ?? [];
    return {
      samples: samples ?? NONE,
      message: message ?? { body: '' },
      setMessage(given) {
        if (draft) typedMessages.set(draft.path, given);
        setTyped(given);
      },
      run: () => setAsked(({ times }) => ({ draft, message, times: times + 1 })),
      isRunning,
      error,
      trace: data?.trace,
      isStale,
      formulas: isStale ? NONE : (data?.formulas ?? NONE),
      row: rows.find(({ number }) => number === rowNumber) ?? rows.find(({ errors }) => errors.length > 0) ?? rows[0],
      showRow,
    };
  }, [draft, samples, message, data, error, isRunning, isStale, rowNumber]);
}

/** They depend on the type's fields and on the other files, but not on its steps. */
function useSamples(draft: Draft | undefined, edition: string): readonly Sample[] | undefined {
  const source = useMemo(() => draft && JSON.stringify([parseText(draft.text).valueAt(['source'])]), [draft]);
  const [asked, setAsked] = useState({ draft, source });
  if (draft && source !== asked.source) setAsked({ draft, source });

  const samples = useDesigner('samples', asked.draft, edition).data?.samples;
  return useLast(samples?.length ? samples : undefined);
}
