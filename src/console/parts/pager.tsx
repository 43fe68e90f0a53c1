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

/** The id after which the page on show begins. The address holds that of each page so far, which is the way back. */
export function cursorOf({ pages }: Params): string | undefined {
  return pages?.split('.').at(-1);
}

interface CursorPagerProps {
  readonly page: string;
  readonly params: Params;
  /** Those from the cursor on, with one more than a page holds if there is one. */
  readonly items: readonly { readonly id: string | number }[];
}

/** For a list that is read by id, so that nothing is skipped when earlier lines come or go. */
export function CursorPager({ page, params, items }: CursorPagerProps) {
  const cursors = params.pages?.split('.') ?? [];
  const last = items.length > PAGE_SIZE ? items[PAGE_SIZE - 1] : undefined;
  const to = (pages: readonly (string | number)[]) => linkTo(page, { ...params, pages: pages.join('.') });
  if (cursors.length === 0 && !last) return null;

  return (
    <nav className="pager actions" aria-label="Pages">
      <span className="grow muted">Page {cursors.length + 1}</span>
      {cursors.length > 1 && (
        <a className="button" href={to([])}>
          First
        </a>
      )}
      {cursors.length > 0 && (
        <a className="button" href={to(cursors.slice(0, -1))}>
          Previous
        </a>
      )}
      {last && (
        <a className="button" href={to([...cursors, last.id])}>
          Next
        </a>
      )}
    </nav>
  );
}
