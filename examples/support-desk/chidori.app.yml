# `npm start` runs this and feeds it tickets.jsonl. By hand:
#
#   chidorid --app examples/support-desk/chidori.app.yml
name: support-desk

agents:
  - { name: ledger, agent: ledger.ts, keep_alive: true }
  - { name: answers, agent: answers.ts, keep_alive: true }
  - { name: refunds, agent: refunds.ts, keep_alive: true, input: { limitUsd: 50 } }
  - { name: intake, agent: intake.ts, keep_alive: true }
  - { name: digest, agent: digest.ts, schedule: "0 * * * *", description: Sums up the desk's work. }

supervisors:
  # Each of these sends to those before it, so it starts after them and restarts with them.
  - name: desk
    strategy: rest_for_one
    children: [ledger, specialists, intake]
  - name: specialists
    strategy: one_for_one
    children: [answers, refunds]

routes:
  - { path: /tickets, agent: intake, signal: ticket }
