import { Component, type ReactNode, useEffect, useRef } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { NO_NAMESPACE, pathOf } from './data/address.js';
import { useFleet } from './data/queries.js';
import { token } from './data/session.js';
import { Pulse, StaleBanner } from './freshness.js';
import { Empty, Heading } from './parts/layout.js';
import { ThemeButton } from './parts/theme.js';
import { CostView } from './views/cost.js';
import { FleetView } from './views/fleet.js';
import { ObjectView } from './views/object.js';
import { PastView } from './views/past.js';
import { SignedOut } from './views/signed-out.js';

const VIEWS = { '/': 'Fleet', '/past': 'Past', '/cost': 'Cost' };
const RETRY_MS = 5000;

export function App() {
  const current = token.useValue();
  return current ? (
    <Session key={current} />
  ) : (
    <Frame>
      <SignedOut refused={false} />
    </Frame>
  );
}

function Session() {
  if (useFleet().error?.code === 401)
    return (
      <Frame>
        <SignedOut refused />
      </Frame>
    );
  return (
    <Frame signedIn>
      <Switch>
        <Route path="/" component={FleetView} />
        <Route path="/past" component={PastView} />
        <Route path="/cost" component={CostView} />
        <Route path="/objects/:kind/:namespace/:name">
          {({ kind, namespace, name }) => {
            const object = { kind, namespace: namespace === NO_NAMESPACE ? '' : namespace, name };
            return <ObjectView key={pathOf(object)} object={object} />;
          }}
        </Route>
        <Route>
          <Heading title="There is no such page" />
          <Link href="/">Go to the fleet</Link>
        </Route>
      </Switch>
    </Frame>
  );
}

function Frame({ signedIn, children }: { signedIn?: boolean; children: ReactNode }) {
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    if (shownPath.current === path) return;
    shownPath.current = path;
    // The link that had the focus has gone with its view.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);
  useEffect(() => {
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);

  return (
    <>
      <header>
        <div className="masthead">
          <a className="skip" href="#main">
            Skip to the content
          </a>
          <span className="brand">
            <img src="/icon.svg" alt="" width="24" height="24" />
            <span>Drover</span>
          </span>
          <nav className="grow" aria-label="Views">
            {signedIn &&
              Object.entries(VIEWS).map(([href, title]) => (
                <Link key={href} href={href} aria-current={href === path ? 'page' : undefined}>
                  {title}
                </Link>
              ))}
          </nav>
          {signedIn && <Pulse />}
          <ThemeButton />
          {signedIn && (
            <button type="button" className="quiet" onClick={() => token.set('')}>
              Sign out
            </button>
          )}
        </div>
        {signedIn && <StaleBanner />}
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <Guard key={path}>{children}</Guard>
      </main>
    </>
  );
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  document.querySelector<HTMLElement>('input[type=search]')?.focus();
}

/** A view that throws, as it may on a newer Drover's data, must not leave a blank page. */
class Guard extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override componentDidCatch() {
    setTimeout(() => this.setState({ failed: false }), RETRY_MS);
  }

  override render() {
    if (!this.state.failed) return this.props.children;
    return <Empty title="This view cannot be drawn">If Drover was upgraded, reload the page.</Empty>;
  }
}
