import { type ComponentType, lazy, Suspense, useEffect, useRef } from 'react';
import { isUnauthorised, useCaller } from '../api/hooks.js';
import { AuditPage } from '../pages/audit-page.js';
import { DeadPage } from '../pages/dead/dead-page.js';
import { FindPage } from '../pages/find-page.js';
import { MessagePage } from '../pages/message/message-page.js';
import { OverviewPage } from '../pages/overview/overview-page.js';
import { ChecksPage } from '../pages/rejected/checks-page.js';
import { RejectedPage } from '../pages/rejected/rejected-page.js';
import { TracePage } from '../pages/trace/trace-page.js';
import { TypePage } from '../pages/type/type-page.js';
import { RunPage } from '../pages/workflows/run-page.js';
import { RunsPage } from '../pages/workflows/runs-page.js';
import { Questions } from '../parts/ask.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { Header } from './header.js';
import { linkTo, type Params, useLocation } from './location.js';
import { SignIn } from './sign-in.js';
import { Toasts } from './toasts.js';

// With its editors it outweighs all the operators' pages, which never load it.
const DesignerPage = lazy(() => import('../designer/designer-page.js').catch(() => ({ default: NoDesigner })));

const PAGES = new Map<string, ComponentType<Params>>([
  ['', OverviewPage],
  ['type', TypePage],
  ['find', FindPage],
  ['dead', DeadPage],
  ['message', MessagePage],
  ['rejected', RejectedPage],
  ['checks', ChecksPage],
  ['runs', RunsPage],
  ['run', RunPage],
  ['trace', TracePage],
  ['audit', AuditPage],
  ['designer', DesignerPage],
]);

export function App() {
  const caller = useCaller();
  if (isUnauthorised(caller.error)) return <SignIn />;
  return <Loaded query={caller}>{() => <Console />}</Loaded>;
}

function Console() {
  const { page, params } = useLocation();
  const Page = PAGES.get(page) ?? NoSuchPage;
  const main = useRef<HTMLElement>(null);

  // As after a real page load, the keyboard and a screen reader start again from the top.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page, params.offset, params.pages, params.record]);

  return (
    <Questions>
      <Header page={page} />
      <main ref={main} tabIndex={-1}>
        <Suspense fallback={<p className="loading">Loading…</p>}>
          <Page {...params} key={page} />
        </Suspense>
      </main>
      <Toasts />
    </Questions>
  );
}

function NoDesigner(_: Params) {
  return <Problem error={new Error('The designer could not be loaded. Reload the page.')} />;
}

function NoSuchPage() {
  return (
    <Empty title="There is no such page">
      <a href={linkTo('')}>Go to the overview</a>
    </Empty>
  );
}
