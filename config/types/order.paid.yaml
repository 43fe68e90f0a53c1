type: order.paid
description: Asks the warehouse to ship an order, once, even if it is paid twice.
id: orderNo

source:
  fields:
    orderNo: { type: text, required: true }

steps:
  - name: requestShipment
    insert: shipments
    set: { order_no: orderNo, requested_on: TODAY() }
