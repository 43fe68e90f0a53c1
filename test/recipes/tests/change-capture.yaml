tests:
  - name: inserts, updates, a new id and a delete all reach the mailing list
    when:
      - sql: insert into members values (1, 'a@mill.example'), (2, 'b@mill.example'), (3, 'c@mill.example'), (4, 'd@mill.example')
      - sql: update members set email = 'new@mill.example' where id = 1
      - sql: update members set subscribed = false where id = 2
      - sql: update members set id = 30 where id = 3
      - sql: delete from members where id = 4
    expect:
      rows:
        mailing_list: [{ member_id: 1, email: new@mill.example }, { member_id: 30, email: c@mill.example }]
