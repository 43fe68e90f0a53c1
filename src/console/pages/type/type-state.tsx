import type { TypeStatus } from '../../../admin/types/status.js';
import type { LiveWorker } from '../../../store/workers.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import type { FormValues } from '../../parts/form.js';
import { sum } from '../../parts/format.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';

export function isDefined({ queue, isDelivery }: TypeStatus): boolean {
  return queue !== null || isDelivery;
}

/** @param workers undefined while they are not known */
export function stateOf(status: TypeStatus, workers: readonly LiveWorker[] | undefined) {
  const { type, enabled, held, isWorkflow } = status;
  const own = workers?.filter(({ isSilent, rates }) => !isSilent && Object.hasOwn(rates, type));
  const rate = sum(own ?? [], ({ rates }) => rates[type] ?? 0);

  if (!isDefined(status)) return { state: 'not defined', rate };
  if (!enabled) return { state: 'disabled', rate };
  if (!own) return { state: 'enabled', rate };
  if (own.length === 0) return { state: 'no worker', rate };
  if (held) return { state: 'held', rate };
  // Said of a workflow, "running" would mean that a run is under way.
  return { state: isWorkflow ? 'ready' : 'running', rate };
}

export function TypeSwitch({ status }: { status: TypeStatus }) {
  const { type, enabled, reason } = status;
  if (!isDefined(status)) return null;

  async function enable(): Promise<string> {
    await change('enable', { type });
    return `${type} is enabled.`;
  }

  async function disable(values: FormValues): Promise<string> {
    await change('disable', { type, reason: values.reason });
    return `${type} is disabled. Its messages wait.`;
  }

  return enabled ? (
    <Ask label="Disable" title={`Disable ${type}?`} onConfirm={disable}>
      <p>Every worker stops taking its messages. They wait, and none is lost.</p>
      <label>
        Reason
        <input name="reason" required maxLength={1000} placeholder="What the next person should know" />
      </label>
    </Ask>
  ) : (
    <Ask label="Enable" tone="primary" title={`Enable ${type}?`} onConfirm={enable}>
      <p>Its waiting messages will run. It was disabled because:</p>
      <p className="notice warn text">{reason}</p>
    </Ask>
  );
}

export function DisabledNotice({ status }: { status: TypeStatus }) {
  if (status.enabled) return null;

  return (
    <div className="notice warn">
      <span className="grow text">
        <a href={linkTo('type', { type: status.type })}>{status.type}</a> was disabled{' '}
        {status.changedAt && <When at={status.changedAt} />}: <b>{status.reason}</b>
      </span>
      <TypeSwitch status={status} />
    </div>
  );
}
