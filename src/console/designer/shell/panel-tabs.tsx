import type { Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { Tabs } from './tabs.js';

interface PanelTabsProps<Name extends string> {
  readonly names: readonly Name[];
  /** The tab that edits a place in the file. */
  readonly tabOf: (at: Path) => Name;
  /** What to select when a tab is chosen. */
  readonly pathOf: (name: Name) => Path;
}

/** The tabs above a form. They follow the selection, and one that holds an error has a dot. */
export function PanelTabs<Name extends string>({ names, tabOf, pathOf }: PanelTabsProps<Name>) {
  const { analysis, selection, select } = useDesign();
  const wrong = analysis.findings.flatMap(({ severity, at }) =>
    severity === 'error' && at?.length ? [tabOf(at)] : [],
  );
  const dot = <span className="dot" role="img" aria-label="has errors" />;

  return (
    <Tabs<Name>
      label="Parts"
      tabs={names.map((name) => [name, wrong.includes(name) && dot])}
      current={tabOf(selection)}
      onChoose={(name) => select(pathOf(name))}
    />
  );
}
