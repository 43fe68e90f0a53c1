import { linkTo, type Params } from '../shell/location.js';
import { number } from './format.js';
import { Empty } from './states.js';

export const PAGE_SIZE = 50;

export function PastTheEnd() {
  return <Empty title="The list ends before this page" />;
}

export function Pager({ page, params, total }: { page: string; params: Params; total: number }) {
  const offset = Number(params.offset) || 0;
  const end = Math.min(offset + PAGE_SIZE, total);
  const lastStart = Math.floor((total - 1) / PAGE_SIZE) * PAGE_SIZE;
  const from = (start: number) => linkTo(page, { ...params, offset: start > 0 ? String(start) : undefined });
  if (offset === 0 && end === total) return null;

  return (
    <nav className="pager actions" aria-label="Pages">
      <span className="grow muted">
        {offset < end && `${number(offset + 1)} to ${number(end)} of ${number(total)}`}
      </span>
      {offset > 0 && (
        <a className="button" href={from(Math.min(offset - PAGE_SIZE, lastStart))}>
          Previous
        </a>
      )}
      {end < total && (
        <a className="button" href={from(end)}>
          Next
        </a>
      )}
    </nav>
  );
}
