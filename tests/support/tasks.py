"""The tasks that wait in Cloud Tasks."""

import json

from pushahead.cloud.tasks import read_task


def body_of(task):
    return json.loads(task.body)


def next_task(product, lane=None):
    tasks = (task for task in product.local.tasks.waiting() if lane in (None, read_task(task.body).detail))
    return min(tasks, key=lambda task: task.schedule_time)


def run_next_task(product, lane=None):
    task = next_task(product, lane)
    product.local.clock.jump_to(task.schedule_time.timestamp() + 0.01)
    return product.local.dispatcher.deliver(task)
