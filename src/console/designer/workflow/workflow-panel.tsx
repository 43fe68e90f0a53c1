import type { Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { SchemaForm } from '../forms/schema-form.js';
import { PanelTabs } from '../shell/panel-tabs.js';
import { LinkForm } from './link-form.js';
import { Schedule } from './schedule.js';
import { TaskForm } from './task-form.js';
import { chosenIn, draftTasks } from './tasks.js';
import { Variables } from './variables.js';

/** The key of the file that each tab edits. Settings has all the others. */
const TABS = { Task: 'tasks', Variables: 'variables', Schedule: 'schedule', Settings: 'workflow' } as const;
type Tab = keyof typeof TABS;
const NAMES = Object.keys(TABS) as Tab[];
const ELSEWHERE = ['tasks', 'variables', 'schedule', 'timezone', 'anchors'];

export function WorkflowPanel() {
  const { yaml, selection, isReadOnly } = useDesign();
  const tasks = draftTasks(yaml.data);
  const { task, link } = chosenIn(tasks, selection);
  const tabOf = ([key = 'tasks']: Path) =>
    key === 'timezone' ? 'Schedule' : (NAMES.find((name) => TABS[name] === key) ?? 'Settings');
  const tab = tabOf(selection);

  return (
    <>
      <PanelTabs<Tab>
        names={NAMES}
        tabOf={tabOf}
        pathOf={(name) => (name === 'Task' ? (task?.at ?? ['tasks', 0]) : [TABS[name]])}
      />
      <div className="form" key={(link ?? task)?.at.join() ?? tab}>
        {tab === 'Variables' && <Variables />}
        {tab === 'Schedule' && <Schedule />}
        {tab === 'Settings' && <SchemaForm at={[]} except={ELSEWHERE} always={['description']} />}
        {task && (link ? <LinkForm {...{ task, link }} /> : <TaskForm {...{ task, tasks }} />)}
        {tab === 'Task' && !task && (
          <p className="muted">
            Choose a task or a link in the diagram.
            {!isReadOnly &&
              ' Click the + under a task to add one after it, or drag it to another task to link the two.'}
          </p>
        )}
      </div>
    </>
  );
}
