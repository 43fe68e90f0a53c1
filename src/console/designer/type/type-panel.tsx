import { listAt } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { Field, SchemaForm } from '../forms/schema-form.js';
import { PanelTabs } from '../shell/panel-tabs.js';
import { Checks } from './checks.js';
import { Fields } from './fields.js';
import { StepForm } from './step-form.js';
import { stepAround } from './steps.js';

/** The key of the file that each tab edits. Settings has all the others. */
const TABS = { Fields: 'source', Checks: 'checks', Variables: 'variables', Step: 'steps', Settings: 'type' } as const;
type Tab = keyof typeof TABS;
const NAMES = Object.keys(TABS) as Tab[];
const ELSEWHERE = ['source', 'checks', 'variables', 'steps', 'anchors'];

export function TypePanel() {
  const { file, yaml, selection } = useDesign();
  const names = file.kind === 'type' ? NAMES : (['Step', 'Settings'] as const);
  const tabOf = ([key = 'source']: Path) => names.find((name) => TABS[name] === key) ?? 'Settings';
  const step = stepAround(yaml.data, selection);
  const tab = tabOf(selection);

  return (
    <>
      <PanelTabs<Tab>
        names={names}
        tabOf={tabOf}
        pathOf={(name) => (name === 'Step' ? (step ?? ['steps', 0]) : [TABS[name]])}
      />
      <div className="form" key={step?.join() ?? tab}>
        {tab === 'Fields' && <Fields />}
        {tab === 'Checks' && <Checks />}
        {tab === 'Variables' && <Field at={['variables']} isKept />}
        {tab === 'Settings' && (
          <SchemaForm
            at={[]}
            except={ELSEWHERE}
            always={file.kind === 'type' ? ['type', 'description'] : ['description']}
          />
        )}
        {step && <StepForm at={step} />}
        {tab === 'Step' && !step && (
          <p className="muted">
            {listAt(yaml.data, ['steps']).length > 0
              ? 'Choose a step in the diagram.'
              : 'Add a step with + in the diagram.'}
          </p>
        )}
      </div>
    </>
  );
}
