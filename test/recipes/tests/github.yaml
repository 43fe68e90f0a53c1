anchors:
  - &repository { id: 1, full_name: mill/shop, pushed_at: "2027-01-01T00:00:00Z", updated_at: "2027-01-01T00:00:00Z" }
  - &issue { number: 4, title: Wrong total, updated_at: "2027-01-02T00:00:00Z" }

tests:
  - name: a GitHub event that is old, partial or delivered again erases nothing
    when:
      - send: github.event
        id: d-1
        headers: { x-github-event: push }
        body: { repository: { <<: *repository, topics: [coffee], pushed_at: 1798761660 }, commits: [] }
      - send: github.event
        id: d-2
        headers: { x-github-event: issues }
        body: { action: closed, repository: *repository, issue: { <<: *issue, state: closed, labels: [{ name: bug }] } }
      - send: github.event
        id: d-3
        headers: { x-github-event: issues }
        body: { action: pinned, repository: *repository, issue: *issue }
      - &opened
        send: github.event
        id: d-4
        headers: { x-github-event: issues }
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
