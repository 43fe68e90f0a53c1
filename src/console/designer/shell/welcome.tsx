import { Icon } from '../icons.js';
import { NewFile } from './new-file.js';

const STAGES = [
  [
    'message',
    'Start from a sample',
    'Pick a table and paste a message. The fields and the mapping are drafted for you.',
  ],
  ['upsert', 'Draw the flow', 'Add lookups, branches and loops, and choose what follows each outcome.'],
  ['check', 'See it work', 'Every change runs the sample again and rolls it back. Keep it as a test when it is right.'],
] as const;

export function Welcome({ isWritable }: { isWritable: boolean }) {
  return (
    <div className="welcome">
      <title>Designer · Rowgate</title>
      <h1>Designer</h1>
      {isWritable ? (
        <>
          <p className="muted">
            Open a file on the left, or start a new one. All that you build is saved as plain YAML.
          </p>
          <ol>
            {STAGES.map(([icon, title, text]) => (
              <li key={icon}>
                <Icon name={icon} />
                <b>{title}</b>
                <small>{text}</small>
              </li>
            ))}
          </ol>
          <NewFile>Start from a table</NewFile>
        </>
      ) : (
        <p className="muted">
          Choose a definition to see it as this worker runs it. To change one, use <code>rowgate dev</code>.
        </p>
      )}
    </div>
  );
}
