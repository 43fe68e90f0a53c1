import type { ReactNode } from 'react';

interface Titled {
  readonly title: string;
  readonly actions?: ReactNode;
  readonly children?: ReactNode;
}

export function PageHead({ title, badge, actions, children }: Titled & { readonly badge?: ReactNode }) {
  return (
    <div className="page-head">
      <title>{`${title} · Rowgate`}</title>
      <div className="grow">
        <h1>
          {title} {badge}
        </h1>
        {children && <p className="muted">{children}</p>}
      </div>
      <div className="actions">{actions}</div>
    </div>
  );
}

export function Card({ title, actions, children }: Titled) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2 className="grow">{title}</h2>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** A heading that ends in # stands over numbers, and one that ends in ~ is for screen readers only. */
export function Table({ columns, children }: { columns: readonly string[]; children: ReactNode }) {
  // On a phone each cell stands under its own heading, which tables.css takes from these.
  const labels = columns.map((column, index) => [
    `--heading-${index + 1}`,
    column.endsWith('~') ? 'none' : JSON.stringify(textOf(column)),
  ]);

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a table that is wider than the screen must scroll by keyboard
    <div className="scrolls" tabIndex={0}>
      <table style={Object.fromEntries(labels)}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" className={column.endsWith('#') ? 'number' : undefined}>
                <span className={column.endsWith('~') ? 'unseen' : undefined}>{textOf(column)}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

function textOf(column: string): string {
  return column.replace(/[#~]$/, '');
}

/** Names with their values. One that has no value is left out. */
export function Pairs({ pairs }: { pairs: Readonly<Record<string, ReactNode>> }) {
  const given = Object.entries(pairs).filter(([, value]) => value !== null && value !== undefined);

  return (
    <dl className="pairs">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
