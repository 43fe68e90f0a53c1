import { credentials } from '../api/client.js';
import { useCaller, useRead } from '../api/hooks.js';
import icon from '../icon.svg';
import { compact, sum } from '../parts/format.js';
import { linkTo } from './location.js';
import { Shortcuts } from './shortcuts.js';
import { ThemeSwitch } from './theme-switch.js';

/** The first page of each is the one that it links to. */
const SECTIONS = [
  { title: 'Overview', pages: ['', 'type'] },
  { title: 'Dead letters', pages: ['dead', 'message'] },
  { title: 'Rejected rows', pages: ['rejected'] },
  { title: 'Checks', pages: ['checks'] },
  { title: 'Workflows', pages: ['runs', 'run'] },
  { title: 'Trace', pages: ['trace'] },
  { title: 'Audit', pages: ['audit'] },
  { title: 'Find', pages: ['find'] },
  { title: 'Designer', pages: ['designer'] },
].map((section) => ({ ...section, href: linkTo(section.pages[0] ?? '') }));

export function Header({ page }: { page: string }) {
  const dead = sum(useRead('status', {}).data?.types ?? [], (type) => type.dead);
  const isReadOnly = useCaller().data?.isReadOnly;

  return (
    <header className="masthead">
      <a className="brand" href={linkTo('')}>
        <img src={icon} alt="" width={22} height={22} /> Rowgate
      </a>
      <nav aria-label="Sections">
        {SECTIONS.map(({ title, pages, href }) => (
          <a key={title} href={href} aria-current={pages.includes(page) ? 'page' : undefined}>
            {title}
            {pages.includes('dead') && dead > 0 && <span className="badge bad">{compact(dead)}</span>}
          </a>
        ))}
      </nav>
      <div className="actions">
        {isReadOnly && <span className="badge">read-only</span>}
        <Shortcuts sections={SECTIONS} />
        <ThemeSwitch />
        {credentials.token && (
          <button type="button" className="quiet" onClick={signOut}>
            Sign out
          </button>
        )}
      </div>
    </header>
  );
}

function signOut(): void {
  credentials.set('', credentials.name);
  location.reload();
}
