import { Component, type ReactNode } from 'react';
import { Problem } from '../../parts/states.js';

/** A draft may hold anything. If it cannot be drawn, its text must still be there to mend and to save. */
export class Guarded extends Component<{ text: string; children: ReactNode }, { error: Error | null }> {
  override state = { error: null as Error | null };

  static getDerivedStateFromError({ message }: Error) {
    return { error: new Error(`This cannot be shown, so change it in the YAML. ${message}`) };
  }

  override componentDidUpdate({ text }: { text: string }): void {
    if (this.state.error && text !== this.props.text) this.setState({ error: null });
  }

  override render(): ReactNode {
    return this.state.error ? <Problem error={this.state.error} /> : this.props.children;
  }
}
