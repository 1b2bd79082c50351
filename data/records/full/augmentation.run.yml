date: '2027-01-04'
seconds: 367
parameters: profile = full
