import type { Replay } from '../../../store/dead-letters/replays.js';
import { change, REFRESH_MS, useRead } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import { counted, number } from '../../parts/format.js';
import { Card, Table } from '../../parts/layout.js';
import { hasFailed, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';

export function ReplaysCard() {
  const refreshMs = (found?: { replays: Replay[] }) =>
    found?.replays.some(({ pending }) => pending > 0) ? 1000 : REFRESH_MS;
  const query = useRead('listReplays', {}, refreshMs);
  const replays = query.data?.replays ?? [];
  if (replays.length === 0 && !hasFailed(query)) return null;

  return (
    <Card title="Replays">
      <Loaded query={query}>
        {() => (
          <Table columns={['Started', 'Progress', 'To go#', 'Succeeded#', 'Dead#', 'Actions~']}>
            {replays.map((replay) => (
              <ReplayLine key={replay.replay} {...replay} />
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}

function ReplayLine({ replay, startedAt, actor, type, rate, total, pending, succeeded, dead, stopped }: Replay) {
  // A later replay or a discard has taken these over, so what came of them in this one is no longer known.
  const movedOn = total - pending - succeeded - dead - stopped;

  async function stop(): Promise<string> {
    const result = await change('stopReplay', { replay });
    return `Took back ${counted(result.stopped, 'message')}.`;
  }

  return (
    <tr>
      <th scope="row" className="wide text">
        {counted(total, 'message')} {type && `of ${type}`} {rate && `at ${rate} a second`}
        <small>
          <When at={startedAt} />, by {actor}
        </small>
      </th>
      <td className="bar">
        <progress
          aria-label="Progress"
          className={pending + succeeded < total ? 'warn' : 'good'}
          max={total}
          value={total - pending - stopped}
        />
        {stopped > 0 && <small>Stopped: {counted(stopped, 'message')} did not run.</small>}
        {movedOn > 0 && <small>Since replayed again or discarded: {number(movedOn)}.</small>}
      </td>
      <td className="number">{number(pending)}</td>
      <td className="number">{number(succeeded)}</td>
      <td className={dead > 0 ? 'number alarm' : 'number'}>{number(dead)}</td>
      <td className="number">
        {pending > 0 && (
          <Ask label="Stop" title="Stop this replay?" onConfirm={stop}>
            <p>The messages that no worker has begun become dead letters again.</p>
          </Ask>
        )}
      </td>
    </tr>
  );
}
