anchors:
  - &repository { id: 1, full_name: mill/shop, pushed_at: "2027-01-01T00:00:00Z", updated_at: "2027-01-01T00:00:00Z" }
  - &issue { number: 4, title: Wrong total, updated_at: "2027-01-02T00:00:00Z" }

tests:
  - name: a GitHub event that is old, partial or delivered again erases nothing
    when:
      - send: github.event
        headers: { x-github-event: push, x-github-delivery: d-1 }
        body: { repository: { <<: *repository, topics: [coffee], pushed_at: 1798761660 }, commits: [] }
      - send: github.event
        headers: { x-github-event: issues, x-github-delivery: d-2 }
        body: { action: closed, repository: *repository, issue: { <<: *issue, state: closed, labels: [{ name: bug }] } }
      - send: github.event
        headers: { x-github-event: issues, x-github-delivery: d-3 }
        body: { action: pinned, repository: *repository, issue: *issue }
      - &opened
        send: github.event
        headers: { x-github-event: issues, x-github-delivery: d-4 }
        body:
          {
            action: opened,
            repository: *repository,
            issue: { <<: *issue, state: open, updated_at: "2027-01-01T00:00:00Z" },
          }
      - { <<: *opened, status: duplicate }
    expect:
      rows:
        repositories: [{ topics: [coffee], pushed_at: 2027-01-01T00:01:00Z }]
        issues: [{ number: 4, state: closed, labels: [bug] }]
        github_events: [{ action: null }, { action: closed }, { action: pinned }, { action: opened }]
