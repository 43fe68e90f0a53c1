export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'plain';

const WORDS: Record<Exclude<Tone, 'plain'>, readonly string[]> = {
  good: ['success', 'succeeded', 'running', 'ready', 'passed'],
  warn: ['retry', 'retrying', 'disable', 'disabled', 'no worker', 'aborted', 'rolled back'],
  bad: ['failure', 'failed', 'dead', 'rejected', 'held', 'silent', 'not ready'],
  busy: ['waiting', 'started', 'mended'],
};

/** A status has the same colour wherever it stands. */
export function toneOf(status: string): Tone {
  const found = Object.entries(WORDS).find(([, words]) => words.includes(status.toLowerCase()));
  return (found?.[0] as Tone | undefined) ?? 'plain';
}

export function Badge({ status }: { status: string }) {
  return <span className={`badge ${toneOf(status)}`}>{status.toLowerCase()}</span>;
}
