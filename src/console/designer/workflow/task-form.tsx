import { TASK_KEYS } from '../../../definition/steps/operation-kind.js';
import { START } from '../../../definition/workflow/workflow.js';
import { linkTo } from '../../shell/location.js';
import { useDesign } from '../design.js';
import { AnchorNote, Findings, NameInput, useValue } from '../forms/inputs.js';
import { descriptionOf } from '../forms/schema.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Icon, IconButton } from '../icons.js';
import { sibling } from '../paths.js';
import { useFiles } from '../queries.js';
import { LinkFindings } from './link-form.js';
import { addLink, type DraftTask, originsFor, WORKS } from './tasks.js';

interface TaskProps {
  readonly task: DraftTask;
  readonly tasks: readonly DraftTask[];
}

export function TaskForm({ task, tasks }: TaskProps) {
  const { edit, select, isReadOnly } = useDesign();
  const { at, name, work, spec, links } = task;

  const own: readonly string[] = work ? [work, ...TASK_KEYS[work]] : WORKS;
  const others = [...WORKS, ...Object.values(TASK_KEYS).flat()].filter((key) => !own.includes(key) && !(key in spec));
  const always = [
    ...(work ? [work] : []),
    ...(own.includes('params') ? ['params'] : []),
    ...(links.length > 1 ? ['join'] : []),
  ];

  const kind = work === 'run' || work === 'recycle' ? 'type' : work;
  const used = useFiles().data?.files.find((file) => file.kind === kind && file.name === (work && spec[work]));

  return (
    <>
      <div className="control">
        <div className="form-head">
          <Icon name={work ?? ''} />
          <NameInput at={at} label="Name of the task" name={name} />
          {used && <a href={linkTo('designer', { file: used.path })}>Open the {kind}</a>}
          {!isReadOnly && (
            <>
              <IconButton
                icon="copy"
                label="Copy the task"
                onClick={() => edit({ kind: 'copy', at }) && select(sibling(at, 1))}
              />
              <IconButton
                icon="delete"
                label="Remove the task"
                onClick={() => edit({ kind: 'remove', at }) && select(['tasks'])}
              />
            </>
          )}
        </div>
        <AnchorNote at={at} />
        <Findings at={at} />
        <Findings at={[...at, 'name']} />
      </div>
      <SchemaForm at={at} except={['name', 'after', ...others]} always={always}>
        <Links {...{ task, tasks }} />
      </SchemaForm>
    </>
  );
}

function Links({ task, tasks }: TaskProps) {
  const { schema, edit, select } = useDesign();
  const at = [...task.at, 'after'];
  const { value, isFixed } = useValue({ at });

  function add(from: string): void {
    const adding = addLink(task, from);
    if (edit(adding)) select(adding.at);
  }

  return (
    <fieldset className="field" aria-label="After">
      <div className="field-head">
        <b>After</b>
        <small>{descriptionOf(schema, at)}</small>
      </div>
      {task.links.map((link) => (
        <div key={link.at.join()}>
          <div className="element">
            <button type="button" className="link-row clipped" onClick={() => select(link.at)}>
              <b>{link.from}</b> {link.from !== START && `on ${link.on}`}{' '}
              {link.condition !== undefined && <code>if {link.condition}</code>}
            </button>
            {!isFixed && value !== undefined && (
              <IconButton
                icon="close"
                label={`Remove the link from ${link.from}`}
                onClick={() => edit({ kind: 'remove', at: link.at })}
              />
            )}
          </div>
          <LinkFindings link={link} />
        </div>
      ))}
      <AnchorNote at={at} />
      <Findings at={at} />
      {!isFixed && (
        <div className="chips">
          <select className="adder" aria-label="Add a link from" value="" onChange={({ target }) => add(target.value)}>
            <option value="">Add a link from…</option>
            {originsFor(tasks, task.name).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </div>
      )}
    </fieldset>
  );
}
